#pragma once

#include <map>
#include <optional>

#include "controllers/runtime/backoff.h"
#include "controllers/runtime/work_queue.h"
#include "kube/writer.h"

namespace muster::controllers {

// One write on a Workload's behalf.
struct Errand {
  // Without its body.
  kube::Request request;
  // Asked when the write is due. Whoever has no body yet must queue the Workload once there is one.
  std::function<std::optional<Json>()> body;
  std::function<void(const kube::Outcome&)> done;
};

// Keeps sending what each Workload wants of one cluster, with back-off, until it is wanted no more.
// The Workload goes back on the queue whenever a write ends.
class Outbox {
 public:
  // From a writer that it shares, it withdraws nothing, and expects others to.
  Outbox(net::Scheduler& scheduler, kube::Writer& writer, WorkQueue& queue, bool shared)
      : scheduler_(scheduler), writer_(writer), queue_(queue), shared_(shared) {}

  // Replaces all that the Workload wanted before.
  void want(const Key& workload, std::vector<Errand> errands);

  struct Refusal {
    std::string message;
    // It has been repeated for most of a minute.
    bool lasting = false;
  };
  // Empty unless the server has refused something that is still wanted.
  Refusal refusalOf(const Key& workload) const;

 private:
  struct Entry {
    api::Resource resource;
    Key object;
    // Until then it counts as on its way, or backs off.
    Instant notBefore;
    Backoff backoff;
    int refusals = 0;
    std::string refusal;
  };
  using Entries = std::map<std::string, Entry>;

  void send(const Key& workload, const std::string& id, Entry& entry, Errand errand);
  void finish(const Key& workload, const std::string& id, const kube::Outcome& outcome);

  net::Scheduler& scheduler_;
  kube::Writer& writer_;
  WorkQueue& queue_;
  bool shared_;
  std::map<Key, Entries> wanted_;
};

}  // namespace muster::controllers
