#pragma once

#include <set>

#include "controllers/runtime/backoff.h"
#include "controllers/runtime/context.h"
#include "insight/usage/meter.h"

namespace muster::controllers {

using UsageCache = kube::Cache<insight::UsageRecord>;

insight::UsageRecords recordsIn(const UsageCache& cache);
// Where the records end, or the oldest moment that is kept if that is later.
Time countFrom(const insight::UsageRecords& records, const api::UsageSettings& settings, Time now);

// Moves what the meter has into the records. Each write is conditional on the version that it adds
// to, so nothing is counted twice, whoever else writes and whatever became of earlier writes.
class UsageRecorder {
 public:
  using Revisit = std::function<void(const Key&)>;

  UsageRecorder(Context& context, UsageCache& cache, insight::Meter& meter, Revisit revisit)
      : context_(context), cache_(cache), meter_(meter), revisit_(std::move(revisit)) {}

  // Brings the records up to now.
  void flush();
  // Whether all use before that moment is stored.
  bool has(Time moment) const;
  // Flushes, and revisits the Workload afterwards. False if it need not wait, since the records
  // have been failing for so long that they would hold up the queues.
  bool await(const Key& workload);
  bool healthy() const { return !lagging_ && cache_.lastFailure().empty(); }

 private:
  void writeNext();
  void write(insight::UsageDay use);
  void finish(const Key& key, const Uid& uid, const kube::Outcome& outcome);
  void releaseWaiting();
  void deleteExpired();

  Context& context_;
  UsageCache& cache_;
  insight::Meter& meter_;
  Revisit revisit_;
  Time target_;
  Time reached_;
  // A write, or the pause after a failure, is under way.
  bool busy_ = false;
  bool lagging_ = false;
  Backoff backoff_;
  std::set<Key> waiting_;
  net::Handle next_;
  net::Handle patience_;
};

}  // namespace muster::controllers
