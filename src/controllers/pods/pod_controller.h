#pragma once

#include <unordered_map>
#include <unordered_set>

#include "controllers/jobs/run_log.h"
#include "controllers/jobs/workload_creator.h"
#include "controllers/runtime/object_writer.h"
#include "controllers/runtime/whole_objects.h"
#include "controllers/topology/ungater.h"
#include "jobs/gated/moves.h"

namespace muster::controllers {

// Makes the Workloads of gated pods, and ungates and deletes the pods as those say.
class PodController {
 public:
  PodController(Context& context, RunLog& runs, Ungater& ungater);
  PodController(const PodController&) = delete;
  PodController& operator=(const PodController&) = delete;

  void reconcileWaiting();
  void revisitGroupOf(const api::Workload& workload);

 private:
  void subscribe();
  void reconcile(const Key& packed);
  // Returns whether a Workload is being made.
  bool createWorkload(const Key& packed, const jobs::gated::Group& group);
  // Nothing if the move is no write, or cannot be made.
  std::optional<Intent> intentFor(const jobs::gated::Group& group, const jobs::gated::Move& move);
  std::optional<Intent> ungate(const jobs::gated::Group& group, const jobs::gated::Move& move);
  // Finds the domains of the pods that are to be ungated, and drops the moves of those that have
  // none.
  void pin(const Key& packed, const jobs::gated::Group& group,
           std::vector<jobs::gated::Move>& moves);
  void warnOnce(const jobs::gated::Member& member, std::string message);

  Context& context_;
  GatedPods& gated_;
  RunLog& runs_;
  Ungater& ungater_;
  // Those of the group that is being reconciled.
  Ungater::Pins pins_;
  // Holds packed GroupIds.
  WorkQueue groups_;
  // Holds the pods whose write has ended.
  WorkQueue pods_;
  ObjectWriter writer_;
  WorkloadCreator creator_;
  WholeObjects whole_;
  // The pods of each group for which a write was wanted last time.
  std::unordered_map<Key, std::unordered_set<Key>> writing_;
  std::unordered_set<Uid> warned_;
};

}  // namespace muster::controllers
