#pragma once

#include <unordered_map>

#include "controllers/multikueue/originals.h"
#include "controllers/multikueue/worker_view.h"

namespace muster::controllers {

// Turns a plan's orders into writes: objects to the workers, and their status back.
class Shipper {
 public:
  Shipper(Context& context, WorkQueue& queue);

  // One Workload's turn.
  struct Shipment {
    const api::Workload& workload;
    std::vector<Original> originals;
    // For the manager's own API server.
    std::vector<Errand> homeward;
  };

  void clear(const Key& workload, const multikueue::Sight& sight, WorkerView& view);
  void offer(const Shipment& shipment, const multikueue::Sight& sight, WorkerView& view);
  void run(Shipment& shipment, const multikueue::Sight& sight, WorkerView& view);
  // Sends what has gathered for the manager. With no worker named, that is a status without pods.
  void finish(Shipment shipment);
  void forget(const Key& workload);

  bool isStatusRefused(const Key& workload) const { return home_.refusalOf(workload).lasting; }
  void expire() { whole_.expire(); }

 private:
  void addPriority(const api::Workload& workload, const api::Workload& copy, WorkerView& view,
                   std::vector<Errand>& errands) const;
  void exchange(Shipment& shipment, const Original& original, const multikueue::Remote& remote,
                WorkerView& view, std::vector<Errand>& errands);
  // Returns whether the original has that status already.
  bool wantStatus(Shipment& shipment, const Original& original, const Json& whole,
                  const Json& status, const std::string& versions);
  // Null if nothing has changed since the last look found nothing to do, or until it is read.
  const Json* wholeUnlessSettled(Shipment& shipment, const Original& original,
                                 const std::string& versions);

  Context& context_;
  WorkQueue& queue_;
  WholeObjects whole_;
  Outbox home_;
  // By Workload and original: the versions of the original and its copy that agreed.
  std::unordered_map<Key, std::unordered_map<Uid, std::string>> settled_;
};

}  // namespace muster::controllers
