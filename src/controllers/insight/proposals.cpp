#include "controllers/insight/proposals.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/codec.h"
#include "api/conversion.h"
#include "api/review.h"
#include "api/well_known.h"
#include "controllers/insight/subject.h"
#include "controllers/jobs/workload_creator.h"
#include "controllers/workloads/demand.h"
#include "jobs/admission.h"
#include "jobs/gated/standing.h"
#include "jobs/registry.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

using insight::explain::Proposal;

// Each may take a dozen copies of the engine to explain.
constexpr std::size_t kMostProposals = 20;

// The adapters count on the API server to refuse `parallelism: "2"`, and would read it as absent.
// Returns the path of such a field, or nothing. Labels and pods hold free text.
std::string countThatIsNoNumber(const Json& value, const std::string& path) {
  static const std::set<std::string_view> kCounts{
      "activeDeadlineSeconds", "completions", "count", "minCount", "numNodes", "numOfHosts",
      "parallelism",           "replicas",    "size"};
  static const std::set<std::string_view> kFreeText{"metadata", "nodeSelector", "selector",
                                                    "volumes"};
  std::size_t index = 0;
  for (const Json& item : items(value)) {
    std::string found = countThatIsNoNumber(item, fmt::format("{}[{}]", path, index++));
    if (!found.empty()) return found;
  }
  for (const auto& member : members(value)) {
    const std::string_view name = member.key();
    const Json& inner = member.value();
    if (kFreeText.contains(name) || inner.is_null()) continue;
    std::string found = fmt::format("{}.{}", path, name);
    if (!kCounts.contains(name) || asInteger(inner)) found = countThatIsNoNumber(inner, found);
    if (!found.empty()) return found;
  }
  return {};
}

class Proposer {
 public:
  Proposer(const Cluster& cluster, const api::Config& config, const std::string& ns, Time now)
      : cluster_(cluster), config_(config), ns_(ns), now_(now) {}

  // The manifest must outlive this.
  Result<> take(Json& manifest) {
    const std::string kind(asText(at(manifest, "kind")));
    const std::string version(asText(at(manifest, "apiVersion")));
    if (kind.empty() || version.empty()) return Error{"a manifest lacks its apiVersion or kind"};
    const bool bare = kind == api::kWorkloads.kind && version.starts_with(api::kWorkloads.group);
    const std::vector<api::Resource> kinds = jobs::enabledKinds(config_);
    const auto resource = std::ranges::find_if(kinds, [&](const api::Resource& each) {
      return each.kind == kind && each.apiVersion() == version;
    });
    if (!bare && resource == kinds.end()) {
      out_.warnings.push_back(fmt::format("{} {} is left out: muster queues no such kind of {}",
                                          kind, asText(at(manifest, "metadata", "name")), version));
      return {};
    }
    if (Result<> named = identify(manifest, kind); !named) return named;
    if (const std::string path = countThatIsNoNumber(at(manifest, "spec"), "spec"); !path.empty()) {
      return Error{fmt::format("{} {}: {} must be a whole number, without quotes", kind,
                               asText(at(manifest, "metadata", "name")), path)};
    }
    if (bare) {
      takeWorkload(manifest);
    } else {
      takeJob(*resource, manifest);
    }
    if (out_.jobs.size() <= kMostProposals) return {};
    return Error{fmt::format("one preview takes at most {} jobs", kMostProposals)};
  }

  Proposals finish() {
    for (const Gathering& pods : groups_) takeGroup(pods);
    return std::move(out_);
  }

 private:
  struct Gathering {
    // Into the proposals.
    std::size_t index = 0;
    jobs::gated::Group group;
    std::map<Uid, const Json*> manifests;
  };

  // As the API server does on a create.
  Result<> identify(Json& manifest, const std::string& kind) {
    Json& metadata = ensure(manifest, "metadata");
    if (asText(at(metadata, "name")).empty()) {
      const std::string prefix(asText(at(metadata, "generateName")));
      if (prefix.empty()) return Error{fmt::format("a {} lacks its metadata.name", kind)};
      ensure(metadata, "name") = fmt::format("{}{:05}", prefix, serial_);
    }
    if (const std::string_view own = asText(at(metadata, "namespace"));
        !own.empty() && own != ns_) {
      return Error{fmt::format("{} {} is of namespace {}, not {}", kind,
                               asText(at(metadata, "name")), own, ns_)};
    }
    ensure(metadata, "namespace") = ns_;
    ensure(metadata, "uid") = fmt::format("preview-{}", ++serial_);
    metadata.get_object().erase("deletionTimestamp");
    manifest.get_object().erase("status");
    return {};
  }

  Proposal& open(const std::string& kind, const Json& manifest) {
    Proposal& proposal = out_.jobs.emplace_back();
    proposal.subject = {.kind = kind, .key = api::readMetadata(manifest).key, .submitted = false};
    return proposal;
  }

  static void turnAway(Proposal& proposal, const char* reason, std::string message) {
    proposal.subject.state = "NotQueued";
    proposal.subject.reason = reason;
    proposal.subject.message = std::move(message);
  }

  static void refuse(Proposal& proposal, const std::vector<std::string>& refusals) {
    turnAway(proposal, "Refused",
             fmt::format("It would be refused: {}", fmt::join(refusals, "; ")));
  }

  void takeWorkload(Json& manifest) {
    Proposal& proposal = open(api::kWorkloads.kind, manifest);
    api::applyDefaults(manifest, api::Change::Create, config_);
    std::vector<std::string> refusals;
    for (const api::FieldError& error : api::validate(manifest, {}, api::Change::Create).errors) {
      refusals.push_back(error.text());
    }
    if (const Result<> converted = api::convert(manifest, api::kWorkloads.apiVersion());
        !converted) {
      refusals.push_back(converted.error().message);
    }
    refusals.empty() ? accept(proposal, manifest) : refuse(proposal, refusals);
  }

  void takeJob(const api::Resource& kind, Json& manifest) {
    const bool hasDefault = cluster_.localQueues.find({ns_, api::kDefaultLocalQueue}) != nullptr;
    const jobs::Verdict verdict = jobs::review(
        kind, manifest, nullptr, {.config = config_, .namespaceHasDefaultQueue = hasDefault});
    const api::ObjectMeta meta = api::readMetadata(manifest);
    out_.warnings.insert(out_.warnings.end(), verdict.warnings.begin(), verdict.warnings.end());
    if (std::string why = whyUnqueued(cluster_, config_, meta); !why.empty()) {
      return turnAway(open(kind.kind, manifest), "NoQueue", std::move(why));
    }
    if (!verdict.refusals.empty()) return refuse(open(kind.kind, manifest), verdict.refusals);
    if (kind == api::kPods) return takePod(manifest);

    Proposal& proposal = open(kind.kind, manifest);
    if (const JobKind* adapted = cluster_.kindOf({kind.apiVersion(), kind.kind})) {
      if (adapted->cache.find(meta.key)) {
        out_.warnings.push_back(
            fmt::format("{} {} exists already, and this is the answer for a second one", kind.kind,
                        meta.key.name));
      }
      const Json whole = adapted->joined(manifest);
      return draft(proposal, kind, adapted->adapter.read(whole), adapted->adapter.templates(whole));
    }
    using namespace jobs::gated;
    for (const Kind* parent : {&kDeployment, &kStatefulSet, &kLeaderWorkerSet}) {
      if (parent->resource != kind) continue;
      JsonArray templates;
      for (const jobs::Role& role : rolesOf(*parent, manifest).all) {
        templates.push_back(role.podTemplate);
      }
      const Parent read = readParent(*parent, manifest);
      if (read.groups > 1) {
        out_.warnings.push_back(
            fmt::format("each replica of {} {} is queued by itself, and this is the first",
                        kind.kind, meta.key.name));
      }
      draft(proposal, kind, read.job, std::move(templates));
    }
  }

  void takePod(const Json& manifest) {
    auto pod = std::make_shared<const jobs::gated::Member>(jobs::gated::readMember(manifest));
    auto pods = std::ranges::find(groups_, pod->group(),
                                  [](const Gathering& each) { return each.group.id; });
    if (pods == groups_.end()) {
      open(api::kPods.kind, manifest);
      pods = groups_.insert(pods, {out_.jobs.size() - 1, {.id = pod->group(), .now = now_}});
    }
    pods->manifests[pod->metadata.uid] = &manifest;
    pods->group.members.push_back(std::move(pod));
  }

  void takeGroup(const Gathering& pods) {
    Proposal& proposal = out_.jobs[pods.index];
    const auto blueprint = jobs::gated::blueprintOf(pods.group);
    if (!blueprint || blueprint->samples.empty()) {
      return turnAway(proposal, blueprint ? "Invalid" : "Group",
                      blueprint ? blueprint->job.problem.str()
                                : fmt::format("Its group has {} pods, of which {} are given",
                                              pods.group.members.front()->traits->total,
                                              pods.group.members.size()));
    }
    const auto priority = priorityFor(proposal, blueprint->job);
    if (!priority) return;
    std::vector<const Json*> samples;
    for (const auto& pod : blueprint->samples)
      samples.push_back(pods.manifests.at(pod->metadata.uid));
    accept(proposal,
           jobs::gated::newGroupWorkload(pods.group, *blueprint, samples, *priority, config_));
  }

  // Nothing if the job cannot be queued, which the proposal then says.
  std::optional<jobs::Priority> priorityFor(Proposal& proposal, const jobs::Job& job) const {
    const auto priority = job.problem.empty() ? priorityOf(job, cluster_) : Error{job.problem};
    if (priority) return *priority;
    turnAway(proposal, "Invalid", priority.error().message);
    return std::nullopt;
  }

  void draft(Proposal& proposal, const api::Resource& kind, const jobs::Job& job,
             JsonArray templates) {
    if (job.runsElsewhere) return turnAway(proposal, "NoPods", "It has no pods of its own");
    const auto priority = priorityFor(proposal, job);
    if (!priority) return;
    proposal.activeDeadlineSeconds = job.activeDeadlineSeconds;
    accept(proposal, jobs::newWorkload(kind, job, std::move(templates), *priority, config_));
  }

  void accept(Proposal& proposal, const Json& object) {
    auto workload = std::make_shared<api::Workload>(api::read<api::Workload>(object));
    api::ObjectMeta& meta = workload->metadata;
    if (cluster_.workloads.find(meta.key) || !names_.insert(meta.key.name).second) {
      return refuse(proposal, {"Workload " + meta.key.name + " exists already"});
    }
    meta.uid = {fmt::format("preview-{}", ++serial_)};
    meta.creationTimestamp = now_;
    proposal.demand = demandIn(cluster_, config_, *workload);
    proposal.gated = lifecycle::isHeld(*workload, config_, now_);
    proposal.subject.workload = std::move(workload);
  }

  const Cluster& cluster_;
  const api::Config& config_;
  const std::string& ns_;
  Time now_;
  int serial_ = 0;
  std::vector<Gathering> groups_;
  std::set<std::string> names_;
  Proposals out_;
};

}  // namespace

Result<Proposals> propose(const Cluster& cluster, const api::Config& config, const std::string& ns,
                          JsonArray manifests, Time now) {
  Proposer proposer(cluster, config, ns, now);
  for (Json& manifest : manifests) {
    if (const Result<> taken = proposer.take(manifest); !taken) return taken.error();
  }
  return proposer.finish();
}

}  // namespace muster::controllers
