#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "controllers/autoscaler/machine_api.h"

namespace muster::controllers::autoscaler {

// Everything that the autoscaler watches.
class Sources {
 public:
  // `wake` hears of a change that may need an answer at once, and `nudge` of the common ones that
  // matter only while something is under way.
  Sources(Site own, Site clusterApi, const std::function<void()>& wake,
          std::function<void()> nudge);

  // Absent until all that a decision needs has been read.
  std::optional<capacity::autoscale::Snapshot> snapshot();
  // Replaces the writes of the step before.
  void write(std::vector<capacity::autoscale::Write> writes, const Source::Told& told);
  void record(const capacity::autoscale::Notice& notice) const;
  void observePod(const Json& pod) { pods_.observe(pod); }

 private:
  using Lease = capacity::autoscale::ForeignLease;

  Source* sourceOf(const capacity::autoscale::Subject& subject) const;
  void nodeChanged(const api::Node* before, const api::Node* after) const;
  void podChanged(const api::ClusterPod* before, const api::ClusterPod* after) const;
  void requestChanged(const api::ProvisioningRequest* before);
  void leaseChanged(const Lease* before, const Lease* after);
  void addAdmissions(capacity::autoscale::Snapshot& snapshot) const;
  void addLeases(capacity::autoscale::Snapshot& snapshot) const;
  void addPriorities(capacity::autoscale::Snapshot& snapshot) const;

  Context& context_;
  std::function<void()> wake_;
  std::function<void()> nudge_;
  SourceOf<api::Node> nodes_;
  SourceOf<api::ClusterPod> pods_;
  SourceOf<api::DaemonSet> daemonSets_;
  SourceOf<api::PersistentVolume> volumes_;
  SourceOf<api::PersistentVolumeClaim> claims_;
  SourceOf<api::PodDisruptionBudget> budgets_;
  SourceOf<capacity::autoscale::StoredTemplate> templates_;
  SourceOf<api::ProvisioningRequest> requests_;
  SourceOf<api::ClusterAutoscaler> clusterAutoscalers_;
  SourceOf<api::MachineAutoscaler> machineAutoscalers_;
  SourceOf<api::GroupPriorities> priorities_;
  SourceOf<Lease> leases_;
  MachineApi openShift_;
  MachineApi clusterApi_;
  std::vector<Source*> essential_;
  std::vector<Source*> all_;
  // Those that the mode reads.
  std::vector<MachineApi*> machineApis_;
  // By our own clock, which the holder's may not match.
  std::map<Uid, Time> leaseHeldUntil_;
  Instant nextSearch_;
};

}  // namespace muster::controllers::autoscaler
