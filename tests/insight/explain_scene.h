#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "api/codec.h"
#include "base/yaml.h"
#include "engine/requests.h"
#include "insight/explain/explain.h"

namespace muster::insight::explain::test {

inline constexpr Time kNoon{std::chrono::seconds(1'700'000'000)};

template <class T>
std::shared_ptr<T> readYaml(const std::string& text) {
  return std::make_shared<T>(api::read<T>(parseYaml(text)->front().value));
}

struct Ask {
  std::string name;
  // Of each pod.
  int gpus = 1;
  int pods = 1;
  // Also its namespace.
  std::string queue = "a";
  std::optional<std::int32_t> limit;
  std::int32_t priority = 0;
  std::string podFields;
};

// Queues and Workloads of which the engine's admissions are stored at once, all at noon.
class Yard {
 public:
  Yard() {
    flavor("h100");
    picture.priorityClasses = {{100, "high"}, {10, "medium"}};
  }

  void flavor(const std::string& name, const std::string& spec = "") {
    picture.engine.setFlavor(*readYaml<api::ResourceFlavor>(
        fmt::format("{{metadata: {{name: {}}}, spec: {{{}}}}}", name, spec)));
  }

  // With a LocalQueue of that name, in a namespace of that name.
  void queue(const std::string& name, int gpus, const std::string& spec = "",
             const std::string& annotations = "", const std::string& limits = "") {
    const auto made = readYaml<api::ClusterQueue>(fmt::format(
        "{{metadata: {{name: {}, annotations: {{{}}}}}, spec: {{namespaceSelector: {{}}, "
        "resourceGroups: [{{coveredResources: [x.io/gpu], flavors: [{{name: h100, resources: "
        "[{{name: x.io/gpu, nominalQuota: {}, {}}}]}}]}}], {}}}}}",
        name, annotations, gpus, limits, spec));
    picture.engine.setClusterQueue(*made);
    picture.clusterQueues[name] = made;
    localQueue({name, name}, name);
  }

  void localQueue(const Key& key, const std::string& clusterQueue) {
    const auto made = std::make_shared<api::LocalQueue>(
        api::LocalQueue{.metadata = {.key = key}, .spec = {.clusterQueue = clusterQueue}});
    picture.engine.setLocalQueue(*made);
    picture.localQueues[key] = made;
  }

  Proposal proposalOf(const Ask& ask) const {
    const auto workload = readYaml<api::Workload>(fmt::format(
        "{{metadata: {{namespace: {0}, name: {1}, uid: uid-{1}}}, spec: {{queueName: {0}, podSets: "
        "[{{name: main, count: {2}, template: {{spec: {{containers: [{{name: c, resources: "
        "{{limits: {{x.io/gpu: {3}}}}}}}], {4}}}}}}}]}}}}",
        ask.queue, ask.name, ask.pods, ask.gpus, ask.podFields));
    workload->metadata.creationTimestamp = kNoon;
    workload->spec.priority = ask.priority;
    workload->spec.maximumExecutionTimeSeconds = ask.limit;
    return {{.kind = "Workload",
             .key = workload->metadata.key,
             .workload = workload,
             .submitted = false},
            engine::demandOf(*workload, {.config = config})};
  }

  api::Workload& submit(const Ask& ask) {
    const Proposal proposal = proposalOf(ask);
    const auto workload = std::make_shared<api::Workload>(*proposal.subject.workload);
    const Key& key = workload->metadata.key;
    stored_[key] = workload;
    entries_[key] = engine::entryOf(*workload, proposal.demand);
    entries_[key].arrival = entries_.size();
    picture.engine.setWorkload(entries_[key]);
    for (const engine::Admit& admit : picture.engine.schedule(kNoon).admissions) store(admit);
    return *workload;
  }

  Outlook outlook() const {
    Picture now = picture;
    for (const auto& [key, workload] : stored_) now.workloads.push_back(workload);
    return Outlook(std::move(now));
  }

  Explanation explain(const std::string& name, const std::string& ns = "a") const {
    Outlook now = outlook();
    const Key key{ns, name};
    return explainSubject(now, {.kind = "Workload", .key = key, .workload = stored_.at(key)});
  }

  Explanation preview(const Ask& ask) const {
    const Proposal proposal = proposalOf(ask);
    Outlook then = outlook().with({proposal});
    return explainSubject(then, proposal.subject);
  }

  api::Config config = api::defaultConfig();
  Picture picture{.now = kNoon, .engine = engine::Engine(config)};

 private:
  void store(const engine::Admit& admit) {
    api::WorkloadStatus& status = stored_.at(admit.workload)->status;
    status.admission = admit.admission;
    for (const char* type : {"QuotaReserved", "Admitted"}) {
      api::setCondition(status.conditions, {type, "True", type, "", kNoon});
    }
    engine::WorkloadEntry& entry = entries_.at(admit.workload);
    entry.reservation = {.admission = admit.admission, .reservedAt = kNoon, .admittedAt = kNoon};
    picture.engine.setWorkload(entry);
  }

  std::map<Key, std::shared_ptr<api::Workload>> stored_;
  std::map<Key, engine::WorkloadEntry> entries_;
};

}  // namespace muster::insight::explain::test
