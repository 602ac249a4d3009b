#pragma once

#include <deque>

#include "api/config.h"
#include "controllers/multikueue/outbox.h"
#include "kube/cache.h"
#include "multikueue/plan.h"

namespace muster::controllers {

// The manager's own objects on one worker, for as long as that answers. Its watches and its writer
// are its own, so a slow worker holds up no other.
class WorkerView {
 public:
  // `queue` gets each Workload whose objects change. `listed` hears of each first list.
  WorkerView(net::Scheduler& scheduler, kube::ApiServer& server, const api::Config& config,
             WorkQueue& queue, const std::function<void()>& listed);

  // Whether every first list has succeeded or failed.
  bool isSettled() const;
  // Why the Workloads cannot be listed, or empty.
  std::string failure() const;
  // Lists again what cannot be watched, without waiting out the back-off.
  void mend();
  void queueEverything();
  void setWriteDeadline(Instant deadline) { writer_.setDeadline(deadline); }

  // Fills in what the worker holds. It is not connected for a kind that it cannot list.
  void look(const Key& workload, const api::Resource* kind, multikueue::Sight& sight) const;

  // Each takes the reply into the caches.
  Errand creation(const api::Resource& kind, const Key& key,
                  std::function<std::optional<Json>()> body);
  Errand patch(const api::Resource& kind, const api::ObjectMeta& object, Json body);
  Errand deletion(const api::Resource& kind, const api::ObjectMeta& object);
  void want(const Key& workload, std::vector<Errand> errands) {
    outbox_.want(workload, std::move(errands));
  }

 private:
  struct Kind {
    Kind(net::Scheduler& scheduler, kube::ApiServer& server, const api::Resource& resource,
         const std::string& selector);

    kube::Cache<multikueue::Remote> cache;
    kube::IndexId byWorkload;
  };

  template <class Use>
  void withCacheOf(const api::Resource& kind, Use use);
  // `uid` is empty for a create.
  std::function<void(const kube::Outcome&)> absorbing(const kube::Request& request, const Uid& uid);

  WorkQueue& queue_;
  kube::Cache<api::Workload> copies_;
  std::deque<Kind> kinds_;
  kube::Writer writer_;
  Outbox outbox_;
};

}  // namespace muster::controllers
