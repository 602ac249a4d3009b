#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "net/scheduler.h"

namespace muster::net {

// Runs timers and I/O on the thread that calls run(). Only post() and stop() may be called from
// another. It must outlive everything that was made with it.
class EventLoop final : public Scheduler {
 public:
  struct Impl;

  EventLoop();
  ~EventLoop() override;

  // Returns after stop(), also one that came first, and can then be called again.
  void run();
  // While many HTTP requests await slow answers, the loop then rests between turns for an eighth
  // of an answer's time. Waking once for several messages costs far less than once for each.
  void gatherWakeUps();
  void stop();
  void post(std::function<void()> task);
  // Calls back for each delivery, with the signal's number.
  Handle onSignal(const std::vector<int>& signals, std::function<void(int)> received);

  Time now() const override;
  Instant monotonic() const override;
  Handle after(Duration delay, std::function<void()> task) override;
  std::uint64_t random() override;

  // For this folder's sources.
  Impl& impl() { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::net
