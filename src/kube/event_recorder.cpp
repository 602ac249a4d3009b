#include "kube/event_recorder.h"

#include <fmt/core.h>

#include <algorithm>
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

}  // namespace

class EventRecorder::Impl {
 public:
  Impl(net::Scheduler& scheduler, Writer& writer, std::string component)
      : scheduler_(scheduler), writer_(writer), component_(std::move(component)) {}

  void record(const api::Resource& resource, const api::ObjectMeta& object, api::Event event) {
    event.message = cutAtCharacter(event.message, kLongestEventMessage);
    History& history = historyOf(fmt::format("{}/{}/{}/{}", resource.kind, object.key.text(),
                                             object.uid.text, event.warning));
    const Instant now = scheduler_.monotonic();
    history.nextAllowed = std::max(history.nextAllowed, now - kEventInterval * (kEventBurst - 1));
    if (history.nextAllowed > now) {
      ++suppressed_;
      return;
    }
    history.nextAllowed += kEventInterval;

    auto found = std::ranges::find_if(history.recent,
                                      [&](const auto& series) { return series->event == event; });
    if (found == history.recent.end()) {
      if (history.recent.size() == kRememberedEventsPerObject) {
        history.recent.erase(history.recent.begin());
      }
      found = history.recent.insert(history.recent.end(),
                                    beginSeries(resource, object, std::move(event)));
    }
    ++(*found)->count;
    (*found)->last = scheduler_.now();
    publish(*found);
  }

  std::uint64_t suppressed() const { return suppressed_; }

 private:
  // Equal events, which share one Event object.
  struct Series {
    api::Event event;
    Key key;
    // JSON, which is smaller as text.
    std::string involvedObject;
    Time first;
    Time last;
    int count = 0;
    // Whether its create has left, so that a repeat is a patch.
    bool created = false;
  };
  struct History {
    std::string id;
    Instant nextAllowed = Instant::min();
    std::vector<std::shared_ptr<Series>> recent;
  };

  History& historyOf(std::string id) {
    if (const auto found = byId_.find(id); found != byId_.end()) {
      histories_.splice(histories_.end(), histories_, found->second);
      return histories_.back();
    }
    if (histories_.size() == kRememberedObjects) {
      byId_.erase(histories_.front().id);
      histories_.pop_front();
    }
    const auto added = histories_.insert(histories_.end(), History{std::move(id)});
    byId_.emplace(added->id, added);
    return *added;
  }

  std::shared_ptr<Series> beginSeries(const api::Resource& resource, const api::ObjectMeta& object,
                                      api::Event event) {
    const Time now = scheduler_.now();
    // Names sort by time, which keeps the events of one second in order.
    lastStamp_ = std::max(lastStamp_ + 1, std::chrono::nanoseconds(now.time_since_epoch()).count());
    std::string prefix = object.key.name.substr(0, kLongestEventPrefix);
    prefix.erase(prefix.find_last_not_of("-.") + 1);
    const JsonObject involved{{"apiVersion", resource.apiVersion()},
                              {"kind", resource.kind},
                              {"namespace", object.key.ns},
                              {"name", object.key.name},
                              {"uid", object.uid.text},
                              {"resourceVersion", object.resourceVersion.text}};
    return std::make_shared<Series>(
        Series{.event = std::move(event),
               .key = {object.key.ns.empty() ? "default" : object.key.ns,
                       fmt::format("{}.{:x}", prefix, lastStamp_)},
               .involvedObject = serialize(Json(involved)),
               .first = now});
  }

  std::string body(const Series& series) const {
    Json json = JsonObject{{"count", series.count}, {"lastTimestamp", formatTime(series.last)}};
    if (series.created) return serialize(json);
    ensure(json, "apiVersion") = "v1";
    ensure(json, "kind") = "Event";
    ensure(json, "metadata", "namespace") = series.key.ns;
    ensure(json, "metadata", "name") = series.key.name;
    ensure(json, "involvedObject") = *parseJson(series.involvedObject);
    ensure(json, "type") = series.event.warning ? "Warning" : "Normal";
    ensure(json, "reason") = series.event.reason;
    ensure(json, "message") = series.event.message;
    ensure(json, "firstTimestamp") = formatTime(series.first);
    ensure(json, "source", "component") = component_;
    ensure(json, "reportingComponent") = component_;
    return serialize(json);
  }

  void publish(const std::shared_ptr<Series>& series) {
    Write write{.request = {.verb = series->created ? Verb::MergePatch : Verb::Create,
                            .resource = api::kEvents,
                            .key = series->key,
                            .body = body(*series)},
                .writeClass = WriteClass::Event};
    if (!series->created) {
      write.sending = [series] { series->created = true; };
    } else {
      // The Event has expired, or its create failed.
      write.done = [this, series](const Outcome& outcome) {
        if (outcome.code != 404) return;
        series->created = false;
        publish(series);
      };
    }
    writer_.submit(std::move(write));
  }

  net::Scheduler& scheduler_;
  Writer& writer_;
  std::string component_;
  // The least recently used comes first.
  std::list<History> histories_;
  std::unordered_map<std::string_view, std::list<History>::iterator> byId_;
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
