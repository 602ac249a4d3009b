#include "controllers/usage/recorder.h"

#include "net/log.h"

namespace muster::controllers {
namespace {

constexpr Duration kPatienceWithRecords = std::chrono::seconds(5);
// So that a lost request is tried again within that patience.
constexpr Duration kRecordTimeout = std::chrono::seconds(3);

Time oldestKeptDay(const api::UsageSettings& settings, Time now) {
  return insight::dayOf(now) - (settings.retentionDays - 1) * insight::kOneDay;
}

}  // namespace

insight::UsageRecords recordsIn(const UsageCache& cache) {
  insight::UsageRecords records;
  records.reserve(cache.size());
  cache.forEach([&](const UsageCache::Pointer& record) { records.push_back(record); });
  return records;
}

Time countFrom(const insight::UsageRecords& records, const api::UsageSettings& settings, Time now) {
  return std::max(insight::recordedThrough(records, now), oldestKeptDay(settings, now));
}

void UsageRecorder::flush() {
  target_ = wholeSeconds(context_.scheduler.now());
  if (std::exchange(busy_, true)) return;
  next_ = context_.scheduler.after(Duration(0), [this] { writeNext(); });
}

bool UsageRecorder::has(Time moment) const {
  return moment <= reached_;
}

bool UsageRecorder::await(const Key& workload) {
  flush();
  if (lagging_) return false;
  if (waiting_.empty()) {
    patience_ = context_.scheduler.after(kPatienceWithRecords, [this] {
      log::warning(
          "usage is not being recorded; a crash now would lose that of jobs that have ended");
      lagging_ = true;
      releaseWaiting();
    });
  }
  waiting_.insert(workload);
  return true;
}

void UsageRecorder::writeNext() {
  if (!cache_.synced()) {
    next_ = context_.scheduler.after(std::chrono::seconds(1), [this] { writeNext(); });
    return;
  }
  const Time from =
      countFrom(recordsIn(cache_), context_.config.settings.usage, context_.scheduler.now());
  meter_.forgetBefore(from);
  auto use = insight::firstUse(meter_.spans(), from, target_);
  const Time reached = use ? std::min(from, target_) : target_;
  const bool advanced = std::exchange(reached_, reached) < reached;
  const bool done = !use;
  if (done) {
    busy_ = lagging_ = false;
  } else {
    write(*std::move(use));
  }
  if (advanced || done) releaseWaiting();
}

void UsageRecorder::write(insight::UsageDay use) {
  const Key key{context_.config.ns, insight::usageRecordName(use.day)};
  const UsageCache::Pointer stored = cache_.find(key);
  insight::UsageDay day{use.day, stored ? insight::rowsOf(*stored) : insight::UsageRows()};
  insight::addWithinLimits(day.rows, use.rows);
  Json map = insight::usageConfigMap(key.ns, day, std::min(target_, day.day + insight::kOneDay));
  const Uid uid = stored ? stored->uid : Uid();
  if (stored) {
    ensure(map, "metadata", "uid") = uid.text;
    ensure(map, "metadata", "resourceVersion") = stored->version.text();
  }
  context_.writer.submit(
      {.request = {.verb = stored ? kube::Verb::Update : kube::Verb::Create,
                   .resource = api::kConfigMaps,
                   .key = key,
                   .body = serialize(map),
                   .timeout = lagging_ ? Duration(0) : kRecordTimeout},
       .lane = key.ns,
       .done = [this, key, uid](const kube::Outcome& outcome) { finish(key, uid, outcome); }});
}

void UsageRecorder::finish(const Key& key, const Uid& uid, const kube::Outcome& outcome) {
  if (outcome.kind == kube::Outcome::Kind::Done) {
    backoff_.reset();
    cache_.observe(outcome.object);
    if (uid.empty()) deleteExpired();
    return writeNext();
  }
  if (outcome.code != 409) {
    log::warning("cannot write the ConfigMap {}, and will try again: {}", key.text(),
                 outcome.message);
  }
  context_.reader.read("usage record " + key.name, {.resource = api::kConfigMaps, .key = key},
                       [this, key, uid](const Result<Json>& current) {
                         if (current && !current->is_null()) cache_.observe(*current);
                         if (current && current->is_null() && !uid.empty())
                           cache_.observeGone(key, uid);
                       });
  next_ = context_.scheduler.after(backoff_.fail(), [this] { writeNext(); });
}

void UsageRecorder::releaseWaiting() {
  patience_ = {};
  for (const Key& key : std::exchange(waiting_, {})) revisit_(key);
}

// A few for each new record, so that a clock that jumps ahead cannot wipe out the history.
void UsageRecorder::deleteExpired() {
  int left = 7;
  const Time oldest = oldestKeptDay(context_.config.settings.usage, context_.scheduler.now());
  for (const auto& record : recordsIn(cache_)) {
    if (record->day >= oldest || !record->problem.empty() || left-- <= 0) continue;
    Json options;
    ensure(options, "preconditions", "uid") = record->uid.text;
    context_.writer.submit({.request = {.verb = kube::Verb::Delete,
                                        .resource = api::kConfigMaps,
                                        .key = record->key,
                                        .body = serialize(options)},
                            .writeClass = kube::WriteClass::QueueStatus});
  }
}

}  // namespace muster::controllers
