#pragma once

#include <set>
#include <unordered_map>

#include "controllers/workloads/surroundings.h"

namespace muster::controllers {

// Keeps the engine's picture of each Workload equal to what is stored, plus the decisions that are
// on their way to being stored.
class LedgerFeed {
 public:
  LedgerFeed(Context& context, RunLog& runs, WorkQueue& queue);
  LedgerFeed(const LedgerFeed&) = delete;
  LedgerFeed& operator=(const LedgerFeed&) = delete;

  // Charges all that is stored, as a new leader must before it admits.
  void load();
  void sync(const Key& key);
  // Places what was delayed and replaces failed nodes. Every Workload must have been synced, so
  // that all room that is taken is known. Returns whether the Workload has something new to write.
  bool relocate(const Key& key);
  // Those whose delayed placement has found no room yet.
  const std::set<Key>& unplaced() const { return unplaced_; }
  // Notes the decisions in their claims, and returns the Workloads that they concern.
  std::vector<Key> note(engine::Decisions decisions);
  // How a write that carried the assumed admission ended.
  void noteOutcome(const Key& key, const Uid& uid, const kube::Outcome& outcome);
  // Admissions that have not left yet are decided again.
  void noteQuotaEdit();
  // Jobs keep the order in which they came, though their Workloads are created side by side.
  void noteArrival(const Uid& job) { arrivals_[job] = ++lastArrival_; }
  void forgetArrival(const Uid& job) { arrivals_.erase(job); }

  // Null unless this very Workload has been synced.
  Claim* find(const Key& key, const Uid& uid);
  Surroundings survey(const api::Workload& workload, Claim& claim) {
    return surveyor_.survey(workload, claim);
  }
  bool isAdmissible(const api::Workload& workload, const Claim& claim,
                    const Surroundings& around) const;
  engine::Demand demandOf(const api::Workload& workload) const;

 private:
  void syncWithSlices(const api::Workload& workload);
  void syncOne(const api::Workload& workload);
  // Whether the slice that replaces this one holds its quota.
  bool isSucceeded(const api::Workload& workload);
  Claim& claimOf(const api::Workload& workload);
  void drop(const Key& key);
  void settleAssumption(const api::Workload& workload, Claim& claim, bool admissible);

  Context& context_;
  RunLog& runs_;
  WorkQueue& queue_;
  Surveyor surveyor_;
  std::unordered_map<Key, Claim> claims_;
  std::unordered_map<Uid, std::uint64_t> arrivals_;
  std::set<Key> unplaced_;
  std::uint64_t lastArrival_ = 0;
  std::uint64_t quotaEdits_ = 0;
};

}  // namespace muster::controllers
