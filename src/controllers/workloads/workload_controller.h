#pragma once

#include <vector>

#include "controllers/runtime/object_writer.h"
#include "controllers/workloads/follow_job.h"
#include "controllers/workloads/ledger_feed.h"
#include "controllers/workloads/triggers.h"

namespace muster::controllers {

// The only writer of existing Workloads, so that muster never races with itself. A pass has two
// halves around the engine's turn, so that nothing is written that is about to change.
class WorkloadController {
 public:
  using Answers = std::function<std::vector<api::AdmissionCheckState>(const api::Workload&)>;

  // `answers` gives what the checks that muster itself answers now say.
  // `revisitOwner` hears of each Workload once its place in the ledger is settled.
  WorkloadController(Context& context, TemplateBuffer& templates, RunLog& runs, Answers answers,
                     std::function<void(const api::Workload&)> revisitOwner);
  WorkloadController(const WorkloadController&) = delete;
  WorkloadController& operator=(const WorkloadController&) = delete;

  void revisit(const Key& key) { queue_.add(key); }
  // Asked before a write that may erase a reservation: the next status, or null for a Workload that
  // is let go. Whoever says no must revisit it.
  using Eraser = std::function<bool(const api::Workload&, const api::WorkloadStatus*)>;
  void askBeforeErasing(Eraser mayErase) { mayErase_ = std::move(mayErase); }
  // It lapses if the Workload changes first.
  void reclaim(const Key& key, lifecycle::Reclaim order);
  // Tells the engine what has changed.
  void syncWaiting();
  // Writes what those changes and the engine's decisions call for.
  void writeAll(engine::Decisions decisions);

 private:
  void write(const Key& key);
  lifecycle::Facts factsOf(const api::Workload& workload, const Claim& claim,
                           const Surroundings& around) const;
  Intent statusIntentFor(const lifecycle::Facts& facts, lifecycle::Step step,
                         const Surroundings& around);
  void deleteJob(const Key& workload, const jobs::Job& job, std::vector<api::Event> events);

  Context& context_;
  RunLog& runs_;
  Answers answers_;
  std::function<void(const api::Workload&)> revisitOwner_;
  Eraser mayErase_;
  WorkQueue queue_;
  ObjectWriter writer_;
  LedgerFeed ledger_;
  JobFollower follower_;
  WorkloadTriggers triggers_;
  std::vector<Key> synced_;
};

}  // namespace muster::controllers
