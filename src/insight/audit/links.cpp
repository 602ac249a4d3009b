#include "insight/audit/links.h"

#include <algorithm>
#include <tuple>

namespace muster::insight {
namespace {

// Two slices of a job hold quota while the next one waits for its checks, and until the one that it
// replaces has finished. The pods run under the one that ranks lower.
std::tuple<bool, bool, Time> rankOfSlice(const WorkloadRecord& slice) {
  return {slice.stage != WorkloadRecord::Stage::Admitted, !slice.startsPodsHere(), slice.since};
}

class Linker {
 public:
  explicit Linker(const Evidence& evidence) : evidence_(evidence) {
    links_.pods.resize(evidence.workloads.size());
    const bool anyPods = !evidence.pods.empty();
    if (anyPods) byName_.reserve(evidence.workloads.size());
    for (std::size_t index = 0; index < evidence.workloads.size(); ++index) {
      const WorkloadRecord& workload = evidence.workloads[index];
      if (anyPods) byName_[workload.key] = index;
      // Its pods have passed to the next slice, whatever has become of that one.
      if (workload.reason == "WorkloadSliceReplaced") continue;
      if (!workload.slice.empty() && workload.holdsQuota()) {
        std::size_t& current =
            bySlice_.try_emplace(Key{workload.key.ns, workload.slice}, index).first->second;
        if (rankOfSlice(workload) < rankOfSlice(evidence.workloads[current])) current = index;
      }
      if (!anyPods) continue;
      for (const api::OwnerReference& owner : workload.owners)
        byOwner_.emplace(owner.uid.text, index);
      if (!workload.formerOwner.empty()) byOwner_.emplace(workload.formerOwner.text, index);
    }
    byOwner_.erase("");
  }

  Links link() && {
    for (const auto& pod : evidence_.pods) {
      traceOwners(*pod);
      std::optional<std::size_t> index = named(*pod);
      if (!index) index = owned(*pod);
      if (index) {
        links_.pods[*index].push_back(pod.get());
      } else if (!pod->ended() && (!pod->role->devices.empty() || pod->role->hasClaims)) {
        links_.loose.push_back({pod.get(), unreadOwner()});
      }
    }
    for (const WorkloadRecord& workload : evidence_.workloads) linkSlice(workload);
    return std::move(links_);
  }

 private:
  // Kueue looks no further up, and a cycle must end somewhere.
  static constexpr std::size_t kDeepestOwner = 10;

  void linkSlice(const WorkloadRecord& next) {
    if (next.slice.empty() || next.stage >= WorkloadRecord::Stage::Inactive) return;
    const auto current = bySlice_.find({next.key.ns, next.slice});
    if (current == bySlice_.end() || &evidence_.workloads[current->second] == &next) return;
    links_.replaces[&next] = &evidence_.workloads[current->second];
  }

  void traceOwners(const PodRecord& pod) {
    ancestors_.clear();
    const api::OwnerReference* next = &pod.role->owner;
    while (!next->uid.empty() && ancestors_.size() < kDeepestOwner) {
      ancestors_.push_back(next);
      const auto found = evidence_.owners.find(next->uid);
      if (found == evidence_.owners.end()) return;
      next = &found->second.parent;
    }
  }

  const api::OwnerReference* unreadOwner() const {
    if (ancestors_.empty()) return nullptr;
    const api::OwnerReference* last = ancestors_.back();
    const bool settled = last->kind.empty() || evidence_.owners.contains(last->uid) ||
                         evidence_.complete.contains(GroupKind::of(*last));
    return settled ? nullptr : last;
  }

  // A job that was deleted and made again gives its pods the same names as before.
  bool contradicts(const WorkloadRecord& workload) const {
    if (workload.owners.empty() || workload.owners.front().kind == "Pod") return false;
    const api::OwnerReference& owner = workload.owners.front();
    bool otherJob = false;
    for (const api::OwnerReference* ancestor : ancestors_) {
      if (ancestor->uid == owner.uid) return false;
      otherJob = otherJob || ancestor->kind == owner.kind;
    }
    return otherJob;
  }

  std::optional<std::size_t> named(const PodRecord& pod) const {
    for (const auto& [index, name] :
         {std::pair(&bySlice_, &pod.role->slice), {&byName_, &pod.role->workload}}) {
      const auto found = name->empty() ? index->end() : index->find({pod.key.ns, *name});
      if (found == index->end() || contradicts(evidence_.workloads[found->second])) continue;
      // A job can outlive one Workload and go on under the next.
      if (evidence_.workloads[found->second].stage != WorkloadRecord::Stage::Finished) {
        return found->second;
      }
      return owned(pod).value_or(found->second);
    }
    return std::nullopt;
  }

  // Of several, one that holds quota, and of those the one with the fewest pods so far.
  std::optional<std::size_t> owned(const PodRecord& pod) const {
    std::optional<std::size_t> best;
    const auto rank = [&](std::size_t index) {
      return std::tuple(!evidence_.workloads[index].holdsQuota(), links_.pods[index].size(), index);
    };
    const auto consider = [&](const Uid& uid) {
      for (auto [each, end] = byOwner_.equal_range(uid.text); each != end; ++each) {
        if (evidence_.workloads[each->second].key.ns != pod.key.ns) continue;
        if (!best || rank(each->second) < rank(*best)) best = each->second;
      }
    };
    consider(pod.uid);
    for (const api::OwnerReference* ancestor : ancestors_) consider(ancestor->uid);
    return best;
  }

  const Evidence& evidence_;
  std::unordered_map<Key, std::size_t> byName_;
  std::unordered_map<Key, std::size_t> bySlice_;
  std::unordered_multimap<std::string_view, std::size_t> byOwner_;
  // Of the pod in hand, nearest first.
  std::vector<const api::OwnerReference*> ancestors_;
  Links links_;
};

// What stands between a kind of job and its pods. A kind that is not listed may make anything.
bool mayCreate(std::string_view job, std::string_view kind) {
  static const std::map<std::string_view, std::vector<std::string_view>> kChildren = {
      {"JAXJob", {}},
      {"Job", {}},
      {"JobSet", {"Job"}},
      {"LeaderWorkerSet", {"StatefulSet"}},
      {"MPIJob", {"Job"}},
      {"PaddleJob", {}},
      {"Pod", {}},
      {"PyTorchJob", {}},
      {"RayCluster", {}},
      {"RayJob", {"RayCluster"}},
      {"RayService", {"RayCluster"}},
      {"StatefulSet", {}},
      {"TFJob", {}},
      {"TrainJob", {"Job", "JobSet"}},
      {"XGBoostJob", {}}};
  const auto found = kChildren.find(job);
  return found == kChildren.end() || std::ranges::count(found->second, kind) > 0;
}

}  // namespace

Links linkPods(const Evidence& evidence) {
  return Linker(evidence).link();
}

bool mayBelongTo(const Links::Loose& loose, const WorkloadRecord& workload) {
  const PodRecord& pod = *loose.pod;
  return loose.unread != nullptr && !workload.owners.empty() && pod.key.ns == workload.key.ns &&
         mayCreate(workload.owners.front().kind, loose.unread->kind) &&
         (pod.role->hasClaims || overlaps(pod.role->devices, workload.reserved) ||
          !workload.charges.empty());
}

std::map<GroupKind, std::string> unreadOwnerKinds(const Evidence& evidence) {
  std::map<GroupKind, std::string> kinds;
  const auto want = [&](const api::OwnerReference& owner) {
    GroupKind kind = GroupKind::of(owner);
    if (!evidence.complete.contains(kind)) kinds.emplace(std::move(kind), owner.apiVersion);
  };
  std::set<std::string_view> namespaces;
  for (const WorkloadRecord& workload : evidence.workloads) {
    if (!workload.startsPodsHere() || workload.owners.empty()) continue;
    want(workload.owners.front());
    namespaces.insert(workload.key.ns);
  }
  for (const Links::Loose& loose : linkPods(evidence).loose) {
    if (loose.unread != nullptr && namespaces.contains(loose.pod->key.ns)) want(*loose.unread);
  }
  return kinds;
}

}  // namespace muster::insight
