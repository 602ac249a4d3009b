#include "jobs/batch_job.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "jobs/naming.h"
#include "jobs/reading.h"
#include "jobs/template_json.h"
#include "jobs/topology.h"

namespace muster::jobs {
namespace {

// The API server derives these from the Job's identity, so they are no part of what it asks for.
constexpr const char* kIdentityLabels[] = {"job-name", "controller-uid",
                                           "batch.kubernetes.io/controller-uid"};

std::string_view annotationOf(const Json& object, std::string_view name) {
  return asText(at(object, "metadata", "annotations", name));
}

// "1,3-5" holds four.
std::int64_t countIndexes(std::string_view ranges) {
  std::int64_t total = 0;
  for (const std::string_view range : splitList(ranges)) {
    const auto dash = range.find('-');
    const auto first = parseCount(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parseCount(range.substr(dash + 1));
    if (first && last && *last >= *first) total += std::int64_t{*last} - *first + 1;
  }
  return total;
}

void readProgress(const Json& status, std::int32_t completions, Job& job) {
  const std::int32_t count = job.podSets.front().count;
  const std::int64_t succeeded = int32Or(at(status, "succeeded"), 0);
  const auto uncounted = std::ssize(items(at(status, "uncountedTerminatedPods", "succeeded")));
  const std::int64_t failedIndexes = countIndexes(asText(at(status, "failedIndexes")));
  const std::int64_t done = succeeded + failedIndexes;
  job.podsReady = !job.suspended && int32Or(at(status, "ready"), 0) + done + uncounted >= count;
  job.reportsPods =
      int32Or(at(status, "active"), 0) > 0 || int32Or(at(status, "terminating"), 0) > 0;
  job.failures = int32Or(at(status, "failed"), 0);
  job.startNoted = !at(status, "startTime").is_null();
  job.ending = endingOf(status, "Complete", "Failed");

  const std::int64_t spare = count - std::max<std::int64_t>(completions - done, 0);
  if (count > 1 && spare > 0) {
    job.reclaimablePods.push_back({api::kMainPodSet, static_cast<std::int32_t>(spare)});
  }
}

Patch clearStartTime() {
  Patch patch{.subresource = "status"};
  ensure(patch.body, "status", "startTime") = nullptr;
  return patch;
}

Patch placementPatch(const Job& job, const Placement& placement) {
  Patch patch{.body = JsonObject()};
  Json changes = templatePatch(job.podSets.front().podTemplate, placement);
  if (!members(changes).empty()) ensure(patch.body, "spec", "template") = std::move(changes);
  if (placement.count) {
    ensure(patch.body, "spec", "parallelism") = *placement.count;
    if (job.completionsFollowCount) ensure(patch.body, "spec", "completions") = *placement.count;
  }
  return patch;
}

void validatePartialAdmission(const Json& object, std::vector<std::string>& faults) {
  const Json& spec = at(object, "spec");
  const std::int32_t parallelism = int32Or(at(spec, "parallelism"), 1);
  const Json& minimum = at(object, "metadata", "annotations", api::annotations::kJobMinParallelism);
  if (const auto value = parseCount(asText(minimum));
      !minimum.is_null() && (!value || *value < 1 || *value >= parallelism)) {
    faults.push_back(fmt::format(
        "metadata.annotations[{}]: must be a whole number above 0 and below the parallelism, {}",
        api::annotations::kJobMinParallelism, parallelism));
  }
  const std::string_view follow =
      annotationOf(object, api::annotations::kJobCompletionsEqualParallelism);
  if (!follow.empty() && !parseFlag(follow)) {
    faults.push_back(fmt::format("metadata.annotations[{}]: must be true or false",
                                 api::annotations::kJobCompletionsEqualParallelism));
  }
  if (!parseFlag(follow).value_or(false)) return;
  if (asText(at(spec, "completionMode")) != "Indexed") {
    faults.push_back(fmt::format("spec.completionMode: must be Indexed when {} is true",
                                 api::annotations::kJobCompletionsEqualParallelism));
  }
  if (asInteger(at(spec, "completions")) != parallelism) {
    faults.push_back(fmt::format("spec.completions: must equal the parallelism when {} is true",
                                 api::annotations::kJobCompletionsEqualParallelism));
  }
}

// A running job's parallelism is the admitted count, which stopping must be able to undo.
void validateRunningEdit(const Json& object, const Json& old, std::vector<std::string>& faults) {
  for (const char* name :
       {api::annotations::kJobMinParallelism, api::annotations::kJobCompletionsEqualParallelism}) {
    if (annotationOf(object, name) != annotationOf(old, name)) {
      faults.push_back(
          fmt::format("metadata.annotations[{}]: cannot change while the Job runs", name));
    }
  }
  if (!annotationOf(old, api::annotations::kJobMinParallelism).empty() &&
      at(object, "spec", "parallelism") != at(old, "spec", "parallelism")) {
    faults.emplace_back("spec.parallelism: cannot change while a partly admissible Job runs");
  }
}

class BatchJob final : public Adapter {
 public:
  std::string_view framework() const override { return "batch/job"; }
  const api::Resource& resource() const override { return api::kJobs; }

  Job read(const Json& object) const override {
    const Json& spec = at(object, "spec");
    Job job{.metadata = api::readMetadata(object), .adapter = this};
    const StringMap& annotations = job.metadata.annotations;
    job.suspended = isTrue(at(spec, "suspend"));
    job.stopping = annotations.contains(api::annotations::kStopping);
    job.completionsFollowCount =
        parseFlag(lookup(annotations, api::annotations::kJobCompletionsEqualParallelism))
            .value_or(false);

    job.activeDeadlineSeconds = activeDeadlineOf(spec);

    const std::int32_t parallelism = int32Or(at(spec, "parallelism"), 1);
    const std::int32_t completions = int32Or(at(spec, "completions"), parallelism);
    api::PodSet& main = job.podSets.emplace_back();
    main.count = std::min(parallelism, completions);
    std::string problem;
    main.podTemplate = api::readPodTemplate(at(spec, "template"), problem);
    job.problem = problem;
    for (const char* name : kIdentityLabels) main.podTemplate.labels.erase(name);
    main.podTemplate.labels.shrink_to_fit();
    main.topologyRequest = topologyRequestOf(main.podTemplate, {kCompletionIndex});
    const auto minimum = parseCount(lookup(annotations, api::annotations::kJobMinParallelism));
    if (minimum && *minimum > 0 && *minimum < main.count) main.minCount = minimum;

    readProgress(at(object, "status"), completions, job);
    return job;
  }

  JsonArray templates(const Json& object) const override {
    Json main = workloadTemplate(at(object, "spec", "template"));
    if (at(main, "metadata", "labels").is_object()) {
      for (const char* name : kIdentityLabels) {
        ensure(main, "metadata", "labels").get_object().erase(name);
      }
    }
    JsonArray all;
    all.push_back(std::move(main));
    return all;
  }

  std::string podSelector(const std::string& /*name*/, const Uid& uid) const override {
    return "batch.kubernetes.io/controller-uid=" + uid.text;
  }

  bool canBeElastic() const override { return true; }

  void hold(Json& object) const override { ensure(object, "spec", "suspend") = true; }

  std::vector<std::string> validate(const Json& object, const Json* old) const override {
    std::vector<std::string> faults;
    const bool placed =
        old != nullptr && (!isTrue(at(*old, "spec", "suspend")) ||
                           !annotationOf(*old, api::annotations::kStopping).empty());
    if (placed) {
      validateRunningEdit(object, *old, faults);
    } else {
      validatePartialAdmission(object, faults);
    }
    return faults;
  }

  Patch start(const Job& job, const std::vector<Placement>& placements) const override {
    Patch patch = placementPatch(job, placements.front());
    if (job.startNoted && !at(patch.body, "spec", "template").is_null()) return clearStartTime();
    ensure(patch.body, "spec", "suspend") = false;
    return patch;
  }

  // The API server lets a template change only once the Job is suspended and has no start time.
  Patch stop(const Job& job, const std::vector<Placement>& originals) const override {
    if (!job.suspended || !job.stopping) {
      Patch patch;
      hold(patch.body);
      ensure(patch.body, "metadata", "annotations", api::annotations::kStopping) = "true";
      return patch;
    }
    if (job.startNoted) return clearStartTime();
    Patch patch = placementPatch(job, originals.front());
    ensure(patch.body, "metadata", "annotations", api::annotations::kStopping) = nullptr;
    return patch;
  }
};

}  // namespace

const Adapter& batchJob() {
  static const BatchJob kAdapter;
  return kAdapter;
}

}  // namespace muster::jobs
