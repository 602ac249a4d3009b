#include <fmt/format.h>

#include <algorithm>

#include "api/provisioning.h"
#include "api/well_known.h"
#include "cli/adopt/plan.h"
#include "controllers/cluster.h"
#include "jobs/admission.h"
#include "jobs/gated/member.h"
#include "jobs/naming.h"
#include "jobs/slices.h"

namespace muster::cli::adopt {
namespace {

class Finder {
 public:
  Finder(install::Installer& installer, const controllers::Cluster& cluster,
         const api::Config& config, const AdoptArguments& arguments)
      : installer_(installer), cluster_(cluster), config_(config), arguments_(arguments) {}

  Result<std::vector<Candidate>> run() {
    for (const auto& kind : cluster_.jobKinds) {
      if (auto added = addJobs(*kind); !added) return added.error();
    }
    if (auto added = addPods(); !added) return added.error();
    std::ranges::stable_sort(
        found_, {}, [](const Candidate& each) { return each.job.metadata.creationTimestamp; });
    for (const std::string& name : arguments_.names) {
      if (std::ranges::count(found_, jobs::lowerCase(name), &Candidate::text) > 0) continue;
      return Error{fmt::format(
          "{} does not run outside a queue here; give KIND/NAME as `muster adopt` lists it", name)};
    }
    return std::move(found_);
  }

 private:
  Result<> addJobs(const controllers::JobKind& kind) {
    const jobs::Adapter& adapter = kind.adapter;
    const auto objects = installer_.list(adapter.resource(), arguments_.selector, arguments_.ns);
    if (!objects) return objects.error();
    for (const Json& stored : *objects) {
      Candidate job{.kind = adapter.resource(), .object = kind.joined(stored)};
      job.job = adapter.read(job.object);
      const api::ObjectMeta& meta = job.job.metadata;
      if (job.job.suspended || job.job.ending || job.job.runsElsewhere || !isWanted(job)) continue;
      auto pods =
          installer_.list(api::kPods, adapter.podSelector(meta.key.name, meta.uid), meta.key.ns);
      if (!pods) return pods.error();
      job.pods = *std::move(pods);
      std::erase_if(job.pods,
                    [](const Json& pod) { return !jobs::gated::readMember(pod).active(); });
      job.obstacle = job.job.problem;
      add(std::move(job));
    }
    return {};
  }

  Result<> addPods() {
    const auto pods = installer_.list(api::kPods, arguments_.selector, arguments_.ns);
    if (!pods) return pods.error();
    const bool queuesPods = jobs::gated::queuesPods(config_);
    for (const Json& stored : *pods) {
      Candidate pod{.kind = api::kPods, .job = {api::readMetadata(stored)}, .object = stored};
      const api::ObjectMeta& meta = pod.job.metadata;
      const api::OwnerReference* owner = meta.controller();
      const bool ofItsNode =
          owner != nullptr && (owner->kind == "DaemonSet" || owner->kind == "Node");
      if (ofItsNode || !jobs::gated::readMember(stored).active() || !isWanted(pod) ||
          meta.labels.contains(jobs::gated::kManaged) ||
          meta.labels.contains(api::provisioning::kPlaceholderLabel) ||
          meta.annotations.contains(api::annotations::kWorkload)) {
        continue;
      }
      pod.job.podSets.emplace_back().podTemplate = api::readPodTemplate(stored, pod.obstacle);
      pod.pods.push_back(stored);
      if (!queuesPods) pod.obstacle = "integrations.frameworks does not list pod";
      if (jobs::gated::groupOfPod(meta).source != jobs::gated::Source::Pod) {
        pod.obstacle = "it names a pod group, which can be queued only from its start";
      }
      add(std::move(pod));
    }
    return {};
  }

  bool isWanted(const Candidate& candidate) const {
    const api::ObjectMeta& meta = candidate.job.metadata;
    const auto ns = cluster_.namespaces.find({"", meta.key.ns});
    const bool named = std::ranges::count(arguments_.names, candidate.text(), jobs::lowerCase) > 0;
    return (arguments_.names.empty() || named) && !meta.deletionTimestamp && ns &&
           config_.managedJobsNamespaceSelector.matches(ns->metadata.labels) &&
           !meta.labels.contains(api::labels::kQueueName) &&
           cluster_.lineage.coversPod(meta) == false && cluster_.workloadsOwnedBy(meta.uid).empty();
  }

  void add(Candidate candidate) {
    api::ObjectMeta& meta = candidate.job.metadata;
    meta.labels[api::labels::kQueueName] = arguments_.queue;
    if (jobs::asksToBeElastic(meta) || !jobs::prebuiltWorkloadName(meta).empty()) {
      candidate.obstacle = "it is elastic or names a prebuilt Workload";
    }
    found_.push_back(std::move(candidate));
  }

  install::Installer& installer_;
  const controllers::Cluster& cluster_;
  const api::Config& config_;
  const AdoptArguments& arguments_;
  std::vector<Candidate> found_;
};

}  // namespace

std::string Candidate::text() const {
  return jobs::lowerCase(kind.kind) + "/" + job.metadata.key.name;
}

Result<std::vector<Candidate>> findCandidates(install::Installer& installer,
                                              const controllers::ControlPlane& plane,
                                              const api::Config& config,
                                              const AdoptArguments& arguments) {
  return Finder(installer, plane.cluster(), config, arguments).run();
}

}  // namespace muster::cli::adopt
