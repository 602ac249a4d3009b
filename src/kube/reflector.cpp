#include "kube/reflector.h"

#include <algorithm>

#include "base/json_buffer.h"
#include "kube/list_page.h"
#include "kube/status.h"
#include "net/log.h"

namespace muster::kube {
namespace {

constexpr Duration kFirstBackoff = std::chrono::milliseconds(800);
constexpr Duration kLongestBackoff = std::chrono::seconds(30);
constexpr Duration kListTimeout = std::chrono::seconds(70);
// Bookmarks come about each minute, so a watch that misses two is likely dead.
constexpr Duration kLongestSilence = std::chrono::seconds(150);
// A watch does not say that it is open, but one that cannot connect has failed by then.
constexpr Duration kProbation = std::chrono::seconds(11);
constexpr Duration kLookForKindEvery = std::chrono::seconds(5);
constexpr int kPatienceWithOptional = 2;
// Each makes the pages four times as large: 32,000 objects at most.
constexpr int kMostPageGrowths = 3;
constexpr Duration kBriefWatch = std::chrono::seconds(1);
constexpr Duration kLongWatch = std::chrono::minutes(1);

// Null if malformed.
Json parseListed(std::string_view text) {
  auto parsed = parseIntoOneBuffer(text, kDeepestStored);
  return parsed ? *std::move(parsed) : Json();
}

ResourceVersion versionOf(const Json& object) {
  return {asText(at(object, "metadata", "resourceVersion"))};
}

// Whether the server can no longer, or not yet, serve the version that we ask for.
bool needsList(const Reply& reply) {
  return reply.code == 410 || reply.code == 504 || reply.code == 400 || reply.code == 404;
}

}  // namespace

Reflector::Reflector(net::Scheduler& scheduler, ApiServer& server, api::Resource resource,
                     Selection selection, Sink& sink)
    : scheduler_(scheduler),
      server_(server),
      resource_(std::move(resource)),
      selection_(std::move(selection)),
      sink_(sink) {}

void Reflector::start() {
  if (!std::exchange(started_, true)) list();
}

void Reflector::refresh(std::function<void()> done) {
  started_ = true;
  setbacks_ = 0;
  refreshed_.push_back(std::move(done));
  list();
}

Request Reflector::request() const {
  return {.verb = Verb::List,
          .resource = resource_,
          .key = {selection_.ns, ""},
          .labelSelector = selection_.labelSelector,
          .fieldSelector = selection_.fieldSelector};
}

void Reflector::list() {
  timer_ = {};
  probation_ = {};
  listVersion_ = {};
  sink_.beginList();
  requestPage("");
}

void Reflector::requestPage(std::string continueToken) {
  Request page = request();
  page.limit = kPageSize << (2 * expiredLists_);
  page.continueToken = std::move(continueToken);
  page.timeout = kListTimeout;
  call_ = server_.send(std::move(page), [this](const Reply& reply) { onPage(reply); });
}

void Reflector::onPage(const Reply& reply) {
  if (selection_.optional && reply.code == 404) return finishAbsent();
  if (!reply.ok()) {
    // A list that takes longer than the server keeps its history would never end.
    if (reply.code == 410) expiredLists_ = std::min(expiredLists_ + 1, kMostPageGrowths);
    fail(describe(reply), &Reflector::list, reply.retryAfter.value_or(Duration()));
    if (selection_.optional && setbacks_ > kPatienceWithOptional) tellRefreshed();
    return;
  }
  Json page = parseListed(reply.body);
  if (listVersion_.empty()) listVersion_ = versionOf(page);
  if (versionOf(page).empty()) return fail("the answer is not a list", &Reflector::list);
  if (JsonArray* objects = ensure(page, "items").if_array()) {
    for (Json& object : *objects) {
      stampKind(object, resource_);
      sink_.listed(object);
    }
  }
  const std::string_view next = asText(at(page, "metadata", "continue"));
  if (next.empty()) return finishList();
  requestPage(std::string(next));
}

void Reflector::finishList() {
  const bool rewound = listVersion_ < position_;
  position_ = listVersion_;
  expiredLists_ = 0;
  if (std::exchange(synced_, true)) ++stats_.relists;
  if (std::exchange(absent_, false)) log::info("the cluster now serves {}", resource_.plural);
  lastFailure_.clear();
  // Listeners come last, since they may ask for another list.
  const auto waiting = std::exchange(refreshed_, {});
  watch();
  watchFollowsList_ = true;
  sink_.endList(rewound);
  for (const auto& done : waiting) {
    if (done) done();
  }
}

void Reflector::finishAbsent() {
  if (synced_ && !absent_) log::info("the cluster no longer serves {}", resource_.plural);
  synced_ = absent_ = true;
  lastFailure_.clear();
  setbacks_ = 0;
  position_ = {};
  timer_ = scheduler_.after(kLookForKindEvery, [this] { list(); });
  sink_.beginList();
  sink_.endList(true);
  tellRefreshed();
}

void Reflector::tellRefreshed() {
  for (const auto& done : std::exchange(refreshed_, {})) {
    if (done) done();
  }
}

void Reflector::watch() {
  Request stream = request();
  stream.resourceVersion = watchedFrom_ = position_;
  stream.timeout = std::chrono::seconds(300 + scheduler_.random() % 301);
  watchedSince_ = lastHeard_ = scheduler_.monotonic();
  watchFollowsList_ = false;
  call_ = server_.watch(
      std::move(stream), [this](std::string_view line) { onEvent(line); },
      [this](const Reply& reply) { onWatchEnded(reply); });
  timer_ = scheduler_.after(kLongestSilence, [this] { checkSilence(); });
  if (setbacks_ > 0) probation_ = scheduler_.after(kProbation, [this] { recovered(); });
}

void Reflector::checkSilence() {
  const Duration left = lastHeard_ + kLongestSilence - scheduler_.monotonic();
  if (left > Duration()) {
    timer_ = scheduler_.after(left, [this] { checkSilence(); });
    return;
  }
  ++stats_.watchRestarts;
  watch();
}

void Reflector::onEvent(std::string_view line) {
  lastHeard_ = scheduler_.monotonic();
  const Json event = parseListed(line);
  const std::string_view type = asText(at(event, "type"));
  const Json& object = at(event, "object");
  if (type == "ERROR") {
    const auto code = static_cast<int>(asInteger(at(object, "code")).value_or(500));
    return onWatchEnded({.code = code < 400 ? 500 : code, .body = serialize(object)});
  }
  ResourceVersion version = versionOf(object);
  if (version.empty()) return fail("the watch sent an event that is malformed", &Reflector::list);

  const bool advances = version > position_;
  if (advances) position_ = std::move(version);
  if (setbacks_ > 0) recovered();
  if (type == "DELETED" || (advances && (type == "ADDED" || type == "MODIFIED"))) {
    ++stats_.events;
    sink_.changed(object, type == "DELETED");
  }
}

void Reflector::onWatchEnded(const Reply& reply) {
  ++stats_.watchRestarts;
  const Duration lasted = scheduler_.monotonic() - watchedSince_;
  const bool fruitless = position_ == watchedFrom_ && lasted < kBriefWatch;
  if (reply.ok()) {
    if (fruitless) return backOff(&Reflector::watch);
    recovered();
    if (lasted >= kLongWatch) sink_.caughtUp();
    return watch();
  }
  if (selection_.optional && reply.code == 404 && !watchFollowsList_) return list();
  if (reply.code == 410 && !(fruitless && watchFollowsList_)) {
    lastFailure_ = "the watch fell behind, and the list is being read again";
    return list();
  }
  fail(describe(reply), needsList(reply) ? &Reflector::list : &Reflector::watch,
       reply.retryAfter.value_or(Duration()));
}

void Reflector::recovered() {
  if (!lastFailure_.empty()) log::info("watching {} again", resource_.plural);
  lastFailure_.clear();
  setbacks_ = 0;
  probation_ = {};
}

void Reflector::fail(std::string why, Step next, Duration atLeast) {
  ++stats_.failures;
  if (why != lastFailure_) log::warning("cannot watch {}: {}", resource_.plural, why);
  lastFailure_ = std::move(why);
  backOff(next, atLeast);
}

void Reflector::backOff(Step next, Duration atLeast) {
  call_ = {};
  probation_ = {};
  const Duration base =
      std::min(kFirstBackoff * (1 << std::min(setbacks_++, 8)), kLongestBackoff / 2);
  const Duration jitter(scheduler_.random() % base.count());
  timer_ = scheduler_.after(std::clamp(atLeast, base + jitter, kLongestBackoff),
                            [this, next] { (this->*next)(); });
}

}  // namespace muster::kube
