#pragma once

#include <deque>
#include <functional>

#include "jobs/gated/group.h"
#include "kube/cache.h"

namespace muster::controllers {

struct Cluster;

// The pods that muster has gated, also those that have ended, and the parents that they follow.
class GatedPods {
 public:
  using Member = jobs::gated::Member;
  using Parent = jobs::gated::Parent;
  using GroupId = jobs::gated::GroupId;

  GatedPods(net::Scheduler& scheduler, kube::ApiServer& server, const api::Config& config,
            Cluster& cluster);

  jobs::gated::Group group(const GroupId& id, Time now) const;
  // Also those of an earlier pod or parent of the name, and every slice of an elastic job.
  std::vector<std::shared_ptr<const api::Workload>> workloadsOf(const GroupId& id) const;
  // The group whose pods run under the Workload, if there is one.
  static std::optional<GroupId> groupOf(const api::Workload& workload);
  // Null if the group has no parent, or its kind is not enabled.
  kube::Cache<Parent>* parentsOf(const GroupId& id);
  // Hears of each group whose pods or parent have changed.
  void onChange(const std::function<void(const GroupId&)>& listener);

  kube::Cache<Member> members;
  std::deque<kube::Cache<Parent>> parents;

 private:
  std::shared_ptr<const api::Workload> currentWorkload(const jobs::gated::Group& group) const;

  const api::Config& config_;
  const Cluster& cluster_;
  kube::IndexId membersByGroup_;
  kube::IndexId workloadsByGroup_;
};

}  // namespace muster::controllers
