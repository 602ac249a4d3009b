#include "controllers/insight/subject.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "api/well_known.h"
#include "controllers/jobs/workload_creator.h"
#include "jobs/admission.h"
#include "jobs/naming.h"
#include "jobs/registry.h"
#include "jobs/slices.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

// As in "jobs", "Job.batch" and "sts". An empty one names every kind.
class KindWord {
 public:
  explicit KindWord(std::string_view text) : word_(jobs::lowerCase(text)) {
    static const std::map<std::string, std::string> kShortNames{
        {"wl", "workload"},     {"kwl", "workload"},      {"po", "pod"},
        {"sts", "statefulset"}, {"deploy", "deployment"}, {"lws", "leaderworkerset"}};
    if (const std::size_t dot = word_.find('.'); dot != std::string::npos) {
      group_ = word_.substr(dot);
      word_.resize(dot);
    }
    if (const auto full = kShortNames.find(word_); full != kShortNames.end()) word_ = full->second;
  }

  bool names(const api::Resource& kind) const {
    if (word_.empty() && group_.empty()) return true;
    return (word_ == jobs::lowerCase(kind.kind) || word_ == kind.plural) &&
           (group_.empty() || group_ == "." + kind.group ||
            group_ == fmt::format(".{}.{}", kind.version, kind.group));
  }

  bool names(const api::OwnerReference& owner) const {
    const std::size_t slash = owner.apiVersion.find('/');
    return names(api::Resource{slash == std::string::npos ? "" : owner.apiVersion.substr(0, slash),
                               owner.apiVersion.substr(slash + 1), owner.kind,
                               jobs::lowerCase(owner.kind) + "s"});
  }

 private:
  std::string word_;
  // With its dot.
  std::string group_;
};

// muster caches no ReplicaSet, and goes by the names that Kubernetes gives: NAME-HASH-SUFFIX.
bool isPodOfDeployment(const jobs::gated::Member& pod, std::string_view deployment) {
  const std::string_view name = pod.metadata.key.name;
  return !pod.traits->controller.empty() && name.starts_with(deployment) &&
         name.substr(deployment.size()).starts_with('-') &&
         std::ranges::count(name.substr(deployment.size()), '-') == 2;
}

class SubjectFinder {
 public:
  SubjectFinder(const Cluster& cluster, const api::Config& config, const Key& key, Time now)
      : cluster_(cluster), config_(config), now_(now), subject_{.key = key} {}

  Result<insight::explain::Subject> find(std::string_view spelling) {
    const KindWord word(spelling);
    if (word.names(api::kWorkloads)) {
      subject_.kind = api::kWorkloads.kind;
      choose({cluster_.workloads.find(key())});
    }
    if (!found()) findJob(word);
    if (!found() && word.names(jobs::gated::kDeployment.resource)) findDeployment();
    if (!found() && word.names(api::kPods)) findPod();
    if (!found()) findByOwnerName(word);
    if (!found()) return Error{absence(word, spelling)};
    if (subject_.workload) notePods(*subject_.workload);
    return std::move(subject_);
  }

 private:
  const Key& key() const { return subject_.key; }
  bool found() const { return subject_.workload || !subject_.state.empty(); }

  void conclude(const char* state, const char* reason, std::string message) {
    subject_.state = state;
    subject_.reason = reason;
    subject_.message = std::move(message);
  }

  // The one that a person most likely asks about: the first that waits, or else the latest.
  void choose(std::vector<WorkloadPtr> all) {
    constexpr std::size_t kMostOthers = 20;
    std::erase_if(
        all, [&](const WorkloadPtr& each) { return !each || each->metadata.key.ns != key().ns; });
    if (all.empty()) return;
    std::ranges::stable_sort(all, {}, [](const WorkloadPtr& each) {
      const Duration made = each->metadata.creationTimestamp.time_since_epoch();
      const bool waits = lifecycle::isPending(*each);
      return std::tuple(!waits, lifecycle::isFinished(each->status), waits ? made : -made);
    });
    subject_.workload = all.front();
    for (std::size_t i = 1; i < all.size() && i <= kMostOthers; ++i) {
      if (lifecycle::isFinished(all[i]->status)) break;
      subject_.otherWorkloads.push_back(all[i]->metadata.key.name);
    }
  }

  void findJob(const KindWord& word) {
    for (const auto& kind : cluster_.jobKinds) {
      if (!word.names(kind->adapter.resource())) continue;
      subject_.kind = kind->adapter.resource().kind;
      const JobPtr job = kind->cache.find(key());
      if (!job) continue;
      choose(cluster_.workloadsOwnedBy(job->metadata.uid));
      const api::OwnerReference* parent = job->metadata.controller();
      if (!found() && parent != nullptr) choose(cluster_.workloadsOwnedBy(parent->uid));
      if (!found()) choose({cluster_.workloads.find(jobs::workloadKeyOf(*job))});
      if (!found()) judgeWithoutWorkload(*job);
      return;
    }
    if (!cluster_.gated) return;
    for (const auto& parents : cluster_.gated->parents) {
      if (!word.names(parents.resource())) continue;
      subject_.kind = parents.resource().kind;
      const auto parent = parents.find(key());
      if (!parent) continue;
      findByOwnerName(word);
      if (found()) return;
      if (parent->groups == 0) return conclude("NotQueued", "NoPods", "It has no replicas");
      return judgeWithoutWorkload(parent->job);
    }
  }

  void judgeWithoutWorkload(const jobs::Job& job) {
    if (job.ending) {
      return conclude("Finished", job.ending->succeeded ? "Succeeded" : "Failed",
                      job.ending->message);
    }
    if (job.runsElsewhere) return conclude("NotQueued", "NoPods", "It has no pods of its own");
    if (std::string why = whyUnqueued(cluster_, config_, job.metadata); !why.empty()) {
      return conclude("NotQueued", "NoQueue", std::move(why));
    }
    const auto priority = job.problem.empty() ? priorityOf(job, cluster_) : Error{job.problem};
    if (!priority) return conclude("NotQueued", "Invalid", priority.error().message);
    const std::string_view prebuilt = jobs::prebuiltWorkloadName(job.metadata);
    conclude("Waiting", "NoWorkload",
             prebuilt.empty()
                 ? "muster has not made its Workload yet. If that lasts, the job's events say why"
                 : fmt::format("Its prebuilt Workload {} does not exist", prebuilt));
  }

  void findPod() {
    subject_.kind = api::kPods.kind;
    if (const auto member = cluster_.gated ? cluster_.gated->members.find(key()) : nullptr) {
      return findGroupOf(*member);
    }
    const WatchedPodPtr pod = cluster_.pods.find(key());
    if (!pod) return;
    choose(cluster_.workloadsOwnedBy(pod->controller));
    if (!found()) choose({cluster_.workloads.find({key().ns, pod->workload})});
    if (!found()) conclude("NotQueued", "NoQueue", "It belongs to no job that muster queues");
  }

  void findGroupOf(const jobs::gated::Member& pod) {
    const jobs::gated::Group group = cluster_.gated->group(pod.group(), now_);
    choose({group.workload});
    if (found()) return;
    if (pod.terminal) {
      return conclude("Finished", pod.succeeded ? "Succeeded" : "Failed", "The pod has ended");
    }
    if (const auto blueprint = jobs::gated::blueprintOf(group)) {
      return judgeWithoutWorkload(blueprint->job);
    }
    if (group.id.source != jobs::gated::Source::Group || group.members.empty()) {
      return conclude("NotQueued", "NoQueue", "It belongs to no job that muster queues");
    }
    conclude("Waiting", "Group",
             fmt::format("Its group {} has {} of its {} pods, and is queued once all exist",
                         group.id.key.name, group.members.size(), pod.traits->total));
  }

  void findDeployment() {
    subject_.kind = jobs::gated::kDeployment.resource.kind;
    if (!cluster_.gated) return;
    std::vector<WorkloadPtr> all;
    cluster_.gated->members.forEachIn(key().ns, [&](const jobs::gated::Member& pod) {
      if (!isPodOfDeployment(pod, key().name)) return;
      all.push_back(cluster_.gated->group(pod.group(), now_).workload);
    });
    choose(std::move(all));
  }

  // For a job that has gone, or whose own controller makes its Workload.
  void findByOwnerName(const KindWord& word) {
    std::vector<WorkloadPtr> all;
    cluster_.workloads.forEachIn(key().ns, [&](const WorkloadPtr& workload) {
      for (const api::OwnerReference& owner : workload->metadata.ownerReferences) {
        if (owner.name != key().name || !word.names(owner)) continue;
        subject_.kind = owner.kind;
        return all.push_back(workload);
      }
    });
    choose(std::move(all));
  }

  std::string absence(const KindWord& word, std::string_view spelling) const {
    if (spelling.empty()) {
      return fmt::format("there is no job, pod or Workload {} in namespace {}", key().name,
                         key().ns);
    }
    if (word.names(jobs::gated::kDeployment.resource)) {
      return fmt::format("no queued pod of a Deployment {} is in namespace {}", key().name,
                         key().ns);
    }
    if (!subject_.kind.empty()) {
      return fmt::format("there is no {} {} in namespace {}", subject_.kind, key().name, key().ns);
    }
    std::set<std::string> kinds{"pod", "workload"};
    for (const api::Resource& kind : jobs::enabledKinds(config_)) {
      kinds.insert(jobs::lowerCase(kind.kind));
    }
    return fmt::format("muster queues no kind named \"{}\": use one of {}", spelling,
                       fmt::join(kinds, ", "));
  }

  void notePods(const api::Workload& workload) {
    const api::OwnerReference* owner = workload.metadata.controller();
    if (const JobKind* kind = owner != nullptr ? cluster_.kindOf(*owner) : nullptr) {
      const JobPtr job = kind->cache.find({key().ns, owner->name});
      subject_.podsReady = !job || job->podsReady;
      subject_.podSelector = kind->adapter.podSelector(owner->name, owner->uid);
    } else if (const auto id = cluster_.gated ? GatedPods::groupOf(workload) : std::nullopt) {
      subject_.podsReady = std::ranges::all_of(
          cluster_.gated->group(*id, now_).members,
          [](const jobs::gated::MemberPtr& pod) { return pod->ready || !pod->active(); });
      subject_.podSelector = jobs::gated::kManagedPods;
    }
  }

  const Cluster& cluster_;
  const api::Config& config_;
  Time now_;
  insight::explain::Subject subject_;
};

}  // namespace

Result<insight::explain::Subject> findSubject(const Cluster& cluster, const api::Config& config,
                                              std::string_view kind, const Key& key, Time now) {
  return SubjectFinder(cluster, config, key, now).find(kind);
}

std::string whyUnqueued(const Cluster& cluster, const api::Config& config,
                        const api::ObjectMeta& job) {
  const auto ns = cluster.namespaces.find({"", job.key.ns});
  if (ns && !config.managedJobsNamespaceSelector.matches(ns->metadata.labels)) {
    return fmt::format("muster manages no job of namespace {}: see managedJobsNamespaceSelector",
                       job.key.ns);
  }
  if (jobs::isQueued(job, config)) return {};
  return fmt::format("It has no label {}, so no queue holds it and no quota counts it",
                     api::labels::kQueueName);
}

}  // namespace muster::controllers
