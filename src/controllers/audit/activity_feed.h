#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "insight/audit/activity.h"
#include "prometheus/client.h"

namespace muster::controllers {

// Keeps what the GPUs did over each of several windows.
class ActivityFeed {
 public:
  ActivityFeed(net::Scheduler& scheduler, prom::Client& prometheus)
      : scheduler_(scheduler), prometheus_(prometheus) {}

  // A long window is costly to ask about, so its answer serves for a while unless `anew`. One
  // update runs at a time, and it may call back before returning.
  void update(const std::set<Duration>& windows, bool anew, std::function<void()> done);
  // Null if the last question about it failed.
  std::shared_ptr<const insight::Activity> over(Duration window) const;
  bool healthy() const;

 private:
  struct Window {
    std::shared_ptr<const insight::Activity> activity;
    Instant expiry;
    net::Handle question;
  };

  void note(Duration window, const Result<prom::Answer>& answer);

  net::Scheduler& scheduler_;
  prom::Client& prometheus_;
  std::map<Duration, Window> windows_;
  int open_ = 0;
  std::string lastFailure_;
};

}  // namespace muster::controllers
