#include "kube/event_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <list>
#include <unordered_map>
#include <vector>

namespace muster::kube {
namespace {

constexpr std::size_t kRememberedObjects = 4096;
constexpr std::size_t kRememberedEventsPerObject = 8;
constexpr int kEventBurst = 25;
constexpr Duration kEventInterval = std::chrono::minutes(5);
constexpr std::size_t kLongestEventMessage = 1024;
// Leaves room for the suffix within 253 characters.
constexpr std::size_t kLongestEventPrefix = 230;

std::string cutAtCharacter(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (text[bytes] & 0xC0) == 0x80) --bytes;
  return std::string(text.substr(0, bytes));
}

template <class... Texts>
std::size_t digestOf(const Texts&... texts) {
  std::size_t digest = 0;
  (boost::hash_combine(digest, std::hash<std::string>()(texts)), ...);
  return digest;
}

}  // namespace

class EventRecorder::Impl {
 public:
  Impl(net::Scheduler& scheduler, Writer& writer, std::string component)
      : scheduler_(scheduler), writer_(writer), component_(std::move(component)) {}

  void record(const api::Resource& resource, const api::ObjectMeta& object, api::Event event) {
    event.message = cutAtCharacter(event.message, kLongestEventMessage);
    History& history = historyOf(digestOf(resource.kind, object.key.ns, object.key.name,
                                          object.uid.text, std::string(event.warning ? "!" : "")));
    const Instant now = scheduler_.monotonic();
    history.nextAllowed = std::max(history.nextAllowed, now - kEventInterval * (kEventBurst - 1));
    if (history.nextAllowed > now) {
      ++suppressed_;
      return;
    }
    history.nextAllowed += kEventInterval;

    const auto series = seriesOf(history, digestOf(event.reason, event.message));
    ++series->count;
    series->last = scheduler_.now();
    publish(series, keyOf(object.key, *series), wholeEvent(resource, object, event));
  }

  std::uint64_t suppressed() const { return suppressed_; }

 private:
  // Equal events, which share one Event object. No text is kept, since there are thousands.
  struct Series {
    std::size_t digest = 0;
    std::int64_t stamp = 0;
    Time first;
    Time last;
    int count = 0;
    // Whether its create has left, so that a repeat is a patch.
    bool created = false;
  };
  struct History {
    std::size_t digest = 0;
    Instant nextAllowed = Instant::min();
    std::vector<std::shared_ptr<Series>> recent;
  };

  History& historyOf(std::size_t digest) {
    if (const auto found = byDigest_.find(digest); found != byDigest_.end()) {
      histories_.splice(histories_.end(), histories_, found->second);
      return histories_.back();
    }
    if (histories_.size() == kRememberedObjects) {
      byDigest_.erase(histories_.front().digest);
      histories_.pop_front();
    }
    byDigest_.emplace(digest, histories_.insert(histories_.end(), History{digest}));
    return histories_.back();
  }

  std::shared_ptr<Series> seriesOf(History& history, std::size_t digest) {
    auto& recent = history.recent;
    const auto found = std::ranges::find(recent, digest, &Series::digest);
    if (found != recent.end()) return *found;
    if (recent.size() == kRememberedEventsPerObject) recent.erase(recent.begin());
    const Time now = scheduler_.now();
    // Names sort by time, which keeps the events of one second in order.
    lastStamp_ = std::max(lastStamp_ + 1, std::chrono::nanoseconds(now.time_since_epoch()).count());
    return recent.emplace_back(std::make_shared<Series>(Series{digest, lastStamp_, now}));
  }

  static Key keyOf(const Key& object, const Series& series) {
    std::string prefix = object.name.substr(0, kLongestEventPrefix);
    prefix.erase(prefix.find_last_not_of("-.") + 1);
    return {object.ns.empty() ? "default" : object.ns,
            fmt::format("{}.{:x}", prefix, series.stamp)};
  }

  // Without what follows from its series.
  JsonObject wholeEvent(const api::Resource& resource, const api::ObjectMeta& object,
                        const api::Event& event) const {
    JsonObject involved;
    involved["apiVersion"] = resource.apiVersion();
    involved["kind"] = resource.kind;
    involved["namespace"] = object.key.ns;
    involved["name"] = object.key.name;
    involved["uid"] = object.uid.text;
    involved["resourceVersion"] = object.resourceVersion.text();
    JsonObject whole;
    whole["apiVersion"] = "v1";
    whole["kind"] = "Event";
    whole["involvedObject"] = std::move(involved);
    whole["type"] = event.warning ? "Warning" : "Normal";
    whole["reason"] = event.reason;
    whole["message"] = event.message;
    whole["source"].emplace_object()["component"] = component_;
    whole["reportingComponent"] = component_;
    return whole;
  }

  void publish(const std::shared_ptr<Series>& series, const Key& key, JsonObject whole) {
    Write write{.request = {.verb = Verb::Create, .resource = api::kEvents, .key = key},
                .writeClass = WriteClass::Event};
    Json body;
    if (series->created) {
      write.request.verb = Verb::MergePatch;
      write.done = [this, series, key, whole = std::move(whole)](const Outcome& outcome) {
        // The Event has expired, or its create failed.
        if (outcome.code != 404) return;
        series->created = false;
        publish(series, key, whole);
      };
    } else {
      body = std::move(whole);
      ensure(body, "metadata", "namespace") = key.ns;
      ensure(body, "metadata", "name") = key.name;
      ensure(body, "firstTimestamp") = formatTime(series->first);
      write.sending = [series] { series->created = true; };
    }
    ensure(body, "count") = series->count;
    ensure(body, "lastTimestamp") = formatTime(series->last);
    write.request.body = serialize(body);
    writer_.submit(std::move(write));
  }

  net::Scheduler& scheduler_;
  Writer& writer_;
  std::string component_;
  // The least recently used comes first.
  std::list<History> histories_;
  std::unordered_map<std::size_t, std::list<History>::iterator> byDigest_;
  std::int64_t lastStamp_ = 0;
  std::uint64_t suppressed_ = 0;
};

EventRecorder::EventRecorder(net::Scheduler& scheduler, Writer& writer, std::string component)
    : impl_(std::make_unique<Impl>(scheduler, writer, std::move(component))) {}

EventRecorder::~EventRecorder() = default;

void EventRecorder::record(const api::Resource& resource, const api::ObjectMeta& object,
                           const api::Event& event) {
  impl_->record(resource, object, event);
}

std::uint64_t EventRecorder::suppressed() const {
  return impl_->suppressed();
}

}  // namespace muster::kube
