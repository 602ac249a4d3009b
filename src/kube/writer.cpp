#include "kube/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "base/json_buffer.h"
#include "kube/pace.h"
#include "kube/status.h"
#include "kube/write_queue.h"

namespace muster::kube {
namespace {

constexpr int kMostAttempts = 10;
constexpr Duration kShortestRetryAfter = std::chrono::seconds(1);
constexpr Duration kLongestRetryAfter = std::chrono::seconds(30);

// The same in every version of a kind.
std::string objectId(const api::Resource& resource, const Key& key) {
  return fmt::format("{}/{}/{}.{}", key.name, key.ns, resource.plural, resource.group);
}

bool sameTarget(const Write& one, const Write& other) {
  return one.request.subresource == other.request.subresource &&
         one.request.fieldManager == other.request.fieldManager;
}

Outcome::Kind classify(const Reply& reply) {
  if (reply.ok()) return Outcome::Kind::Done;
  if (reply.neverSent) return Outcome::Kind::Refused;
  const bool unanswered = reply.code == 0 || reply.code == 408 || reply.code >= 500;
  return unanswered ? Outcome::Kind::Unknown : Outcome::Kind::Refused;
}

Outcome toOutcome(const Reply& reply) {
  if (reply.ok()) {
    auto object = parseIntoOneBuffer(reply.body, kDeepestStored);
    return {.kind = classify(reply),
            .code = reply.code,
            .object = object ? *std::move(object) : Json()};
  }
  Outcome outcome{.kind = classify(reply), .code = reply.code};
  Status status = readStatus(reply);
  outcome.reason = std::move(status.reason);
  outcome.message = status.message.empty() ? describe(reply) : std::move(status.message);
  return outcome;
}

}  // namespace

class Writer::Impl {
 public:
  Impl(net::Scheduler& scheduler, ApiServer& server, WriterLimits limits)
      : scheduler_(scheduler),
        server_(server),
        limits_(limits),
        pace_(std::max(limits.concurrency, 1)) {
    limits_.burst = std::max(limits_.burst, 1);
  }

  void submit(Write write) {
    const auto slot =
        objects_.try_emplace(objectId(write.request.resource, write.request.key)).first;
    Object& object = slot->second;
    if (object.flight && sameTarget(object.flight->write, write)) object.flight->overtaken = true;

    std::uint64_t place = places_++;
    const auto old = std::ranges::find_if(
        object.queued, [&](const QueuedWrite& queued) { return sameTarget(queued.write, write); });
    if (old != object.queued.end()) {
      if (old->write.writeClass == write.writeClass) place = old->place;
      ++stats_.replaced;
      unqueue(object, old);
    } else if (write.writeClass == WriteClass::Event &&
               counters(write).queued >= limits_.maxQueuedEvents) {
      ++stats_.droppedEvents;
      return forgetIfIdle(slot);
    }
    ++counters(write).queued;
    QueuedWrite& queued = object.queued.emplace_back(QueuedWrite{std::move(write), place});
    if (!object.flight) ready_.add(queued);
    wake();
  }

  void withdraw(const std::string& id) {
    const auto slot = objects_.find(id);
    if (slot == objects_.end()) return;
    Object& object = slot->second;
    if (object.flight) object.flight->overtaken = true;
    while (!object.queued.empty()) unqueue(object, object.queued.begin());
    forgetIfIdle(slot);
  }

  bool inFlight(const std::string& id) const {
    const auto slot = objects_.find(id);
    return slot != objects_.end() && slot->second.flight;
  }

  void setDeadline(Instant deadline) {
    deadline_ = deadline;
    if (!objects_.empty()) wake();
  }

  void drain(std::function<void()> done) {
    draining_ = true;
    drained_.push_back(std::move(done));
    for (auto slot = objects_.begin(); slot != objects_.end(); ++slot) {
      if (slot->second.flight && slot->second.flight->throttled) retryAfter(slot, {});
    }
    wake();
  }

  bool idle() const { return objects_.empty(); }
  WriterStats stats() const {
    WriterStats stats = stats_;
    stats.allowedInFlight = pace_.limit();
    return stats;
  }

 private:
  struct Flight {
    Write write;
    int attempts = 0;
    bool overtaken = false;
    // The 429 that it is waiting out.
    std::optional<Reply> throttled;
    net::Handle pending;
  };
  struct Object {
    std::list<QueuedWrite> queued;
    std::unique_ptr<Flight> flight;
  };
  using Slot = std::map<std::string, Object>::iterator;

  WriterStats::PerClass& counters(const Write& write) {
    return stats_.classes[static_cast<std::size_t>(write.writeClass)];
  }

  Write unqueue(Object& object, std::list<QueuedWrite>::iterator queued) {
    ready_.remove(*queued);
    --counters(queued->write).queued;
    Write write = std::move(queued->write);
    object.queued.erase(queued);
    return write;
  }

  void forgetIfIdle(Slot slot) {
    if (slot->second.queued.empty() && !slot->second.flight) objects_.erase(slot);
  }

  // Sending waits for the end of the caller's turn, which may yet replace or outrank a write.
  void wake(Duration delay = {}) {
    if (std::exchange(awake_, true)) return;
    wakeUp_ = scheduler_.after(delay, [this] {
      awake_ = false;
      pump();
    });
  }

  bool maySend() const { return !draining_ && scheduler_.monotonic() < deadline_; }

  int& flying(WriteClass writeClass) { return flying_[static_cast<std::size_t>(writeClass)]; }

  // Slow events must leave room for a decision. A busy server shares itself among all that is in
  // flight, so whatever only informs also gives way to the writes that a job waits for.
  OpenClasses openClasses() {
    using enum WriteClass;
    OpenClasses open = OpenClasses().set();
    const auto hold = [&](WriteClass writeClass, int taken, int share) {
      open[static_cast<std::size_t>(writeClass)] = taken < std::max(pace_.limit() / share, 1);
    };
    if (flying(Decision) + flying(Create) == 0) {
      hold(Event, flying(Event), 4);
      return open;
    }
    hold(Reason, flying(Reason), 16);
    hold(QueueStatus, flying(QueueStatus), 16);
    hold(Event, flying(Event) + flying(Reason), 16);
    return open;
  }

  // Zero if a request may leave now, which is then counted.
  Duration takeToken() {
    if (limits_.qps <= 0) return {};
    const Duration interval(std::llround(1e6 / std::max(limits_.qps, 1e-3)));
    const Instant now = scheduler_.monotonic();
    nextToken_ = std::max(nextToken_, now - interval * (limits_.burst - 1));
    if (nextToken_ > now) return nextToken_ - now;
    nextToken_ += interval;
    return {};
  }

  void pump() {
    while (maySend() && std::cmp_less(stats_.inFlight, pace_.limit()) &&
           ready_.hasNext(openClasses())) {
      if (const Duration wait = takeToken(); wait > Duration()) return wake(wait);
      launch(ready_.takeNext(openClasses()));
    }
    if (stats_.inFlight > 0) return;
    for (const auto& done : std::exchange(drained_, {})) done();
  }

  void launch(const QueuedWrite& next) {
    const Slot slot = objects_.find(objectId(next.write.request.resource, next.write.request.key));
    Object& object = slot->second;
    for (const QueuedWrite& blocked : object.queued) ready_.remove(blocked);
    object.flight = std::make_unique<Flight>(
        Flight{unqueue(object, std::ranges::find(object.queued, next.place, &QueuedWrite::place))});
    const Write& write = object.flight->write;
    ++stats_.inFlight;
    ++flying(write.writeClass);
    if (write.sending) write.sending();
    send(slot);
  }

  void send(Slot slot) {
    Flight& flight = *slot->second.flight;
    ++flight.attempts;
    flight.throttled.reset();
    flight.write.request.sendBy = deadline_;
    flight.pending = server_.send(flight.write.request,
                                  [this, slot, sent = scheduler_.monotonic()](Reply reply) {
                                    onReply(slot, std::move(reply), sent);
                                  });
  }

  void onReply(Slot slot, Reply reply, Instant sent) {
    Flight& flight = *slot->second.flight;
    // A disruption budget refuses with 429 too, which says nothing of the server's load.
    if (reply.code != 429 || flight.write.request.subresource != "eviction") {
      pace_.note(reply, sent, scheduler_.monotonic());
    }
    if (reply.code == 429) ++stats_.throttled;
    if (reply.code != 429 || flight.attempts >= kMostAttempts || draining_) {
      return finish(slot, reply);
    }
    const Duration wait =
        std::clamp(reply.retryAfter.value_or(Duration()), kShortestRetryAfter, kLongestRetryAfter);
    flight.throttled = std::move(reply);
    retryAfter(slot, wait);
  }

  void retryAfter(Slot slot, Duration wait) {
    slot->second.flight->pending = scheduler_.after(wait, [this, slot] {
      const Flight& flight = *slot->second.flight;
      if (maySend() && flight.write.repeatable && !flight.overtaken) return send(slot);
      finish(slot, *flight.throttled);
    });
  }

  void finish(Slot slot, const Reply& reply) {
    const std::unique_ptr<Flight> flight = std::move(slot->second.flight);
    for (QueuedWrite& unblocked : slot->second.queued) ready_.add(unblocked);
    forgetIfIdle(slot);
    --stats_.inFlight;
    --flying(flight->write.writeClass);
    if (reply.code == 409) ++stats_.conflicts;
    switch (WriterStats::PerClass& count = counters(flight->write); classify(reply)) {
      case Outcome::Kind::Done: ++count.done; break;
      case Outcome::Kind::Refused: ++count.refused; break;
      case Outcome::Kind::Unknown: ++count.unknown; break;
    }
    if (flight->write.done) flight->write.done(toOutcome(reply));
    wake();
  }

  net::Scheduler& scheduler_;
  ApiServer& server_;
  WriterLimits limits_;
  Pace pace_;
  WriterStats stats_;

  std::map<std::string, Object> objects_;
  // The queued writes of objects with nothing in flight.
  WriteQueue ready_;
  std::uint64_t places_ = 0;
  std::array<int, kWriteClasses> flying_{};
  Instant nextToken_ = Instant::min();
  Instant deadline_ = Instant::max();
  bool draining_ = false;
  std::vector<std::function<void()>> drained_;
  bool awake_ = false;
  net::Handle wakeUp_;
};

Writer::Writer(net::Scheduler& scheduler, ApiServer& server, WriterLimits limits)
    : impl_(std::make_unique<Impl>(scheduler, server, limits)) {}

Writer::~Writer() = default;

void Writer::submit(Write write) {
  impl_->submit(std::move(write));
}

void Writer::withdraw(const api::Resource& resource, const Key& key) {
  impl_->withdraw(objectId(resource, key));
}

bool Writer::inFlight(const api::Resource& resource, const Key& key) const {
  return impl_->inFlight(objectId(resource, key));
}

void Writer::setDeadline(Instant deadline) {
  impl_->setDeadline(deadline);
}

void Writer::drain(std::function<void()> done) {
  impl_->drain(std::move(done));
}

bool Writer::idle() const {
  return impl_->idle();
}

WriterStats Writer::stats() const {
  return impl_->stats();
}

}  // namespace muster::kube
