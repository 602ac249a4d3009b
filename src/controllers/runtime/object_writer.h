#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "controllers/runtime/backoff.h"
#include "controllers/runtime/context.h"
#include "controllers/runtime/overflow.h"
#include "controllers/runtime/work_queue.h"

namespace muster::controllers {

// The one write that a reconciler wants for an object.
struct Intent {
  kube::Verb verb = kube::Verb::MergePatch;
  std::string subresource;
  // Without preconditions or identity, which the ObjectWriter adds.
  Json body;
  kube::WriteClass writeClass = kube::WriteClass::Decision;
  // Recorded once the write is done.
  std::vector<api::Event> events;
  // Both are optional, and run as those of a kube::Write.
  std::function<void()> sending;
  std::function<void(const kube::Outcome&)> done;
};

// A patch that adds or removes muster's finalizer and keeps the others.
Intent finalizerIntent(const api::ObjectMeta& object, bool wanted);

// Writes the objects of one cache, with the one retry policy. Every write is conditional on the
// version that it was decided from, so a stale or late one is refused. A reply goes into the cache
// at once, and the key goes back on the queue.
class ObjectWriter {
 public:
  // After a write that is done, the object rests for `rest`.
  template <class T>
  ObjectWriter(Context& context, kube::Cache<T>& cache, WorkQueue& queue, Duration rest = {})
      : context_(context),
        queue_(queue),
        resource_(cache.resource()),
        rest_(rest),
        reasons_(context.scheduler, queue),
        observe_([&cache](const Json& object) { cache.observe(object); }),
        observeGone_([&cache](const Key& key, const Uid& uid) { cache.observeGone(key, uid); }) {}

  // Replaces the object's queued write. It does nothing while one is in flight, or while the same
  // kind of write to the same version is backing off, or while many reasons wait: the key comes
  // back then.
  void write(const api::ObjectMeta& object, Intent intent);
  // The object needs no write.
  void settle(const Key& key);
  // Takes back the queued write, and keeps the back-off.
  void withdraw(const Key& key);
  // The object is gone.
  void forget(const Key& key);
  // Whether the server took a write to this version and changed nothing.
  bool wasIgnored(const api::ObjectMeta& object) const;

 private:
  struct State {
    // Tells one attempt from another: the version, verb, subresource and class.
    std::string attempt;
    bool queued = false;
    bool inFlight = false;
    Backoff backoff;
    std::string failedAttempt;
    Instant retryAt;
    Instant restUntil;
    ResourceVersion ignoredAt;
  };

  kube::Request requestFor(const api::ObjectMeta& object, Intent& intent) const;
  void finish(const api::ObjectMeta& object, const Intent& intent, const kube::Outcome& outcome);
  // Returns whether the object changed.
  bool absorb(const api::ObjectMeta& object, const Intent& intent, const kube::Outcome& outcome);
  void report(const api::ObjectMeta& object, const kube::Outcome& outcome, int failures);

  Context& context_;
  WorkQueue& queue_;
  api::Resource resource_;
  Duration rest_;
  Overflow reasons_;
  std::function<void(const Json&)> observe_;
  std::function<void(const Key&, const Uid&)> observeGone_;
  std::unordered_map<Key, State> states_;
};

}  // namespace muster::controllers
