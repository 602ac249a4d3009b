#pragma once

#include <functional>
#include <optional>

#include "net/scheduler.h"

namespace muster::controllers::autoscaler {

// Runs a costly task soon after it is asked for, once for any number of requests, and for no more
// than a fifth of the thread's time.
class Pacer {
 public:
  Pacer(net::Scheduler& scheduler, std::function<void()> task)
      : scheduler_(scheduler), task_(std::move(task)) {}

  // Of several requests the earliest holds.
  void within(Duration delay);

 private:
  void run();

  net::Scheduler& scheduler_;
  std::function<void()> task_;
  Instant restUntil_;
  std::optional<Instant> due_;
  bool running_ = false;
  net::Handle timer_;
};

}  // namespace muster::controllers::autoscaler
