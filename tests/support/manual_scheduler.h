#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <utility>

#include "net/scheduler.h"

namespace muster::test {

// A clock that moves only when told to. Tasks run in order of time, then of scheduling.
class ManualScheduler final : public net::Scheduler {
 public:
  static constexpr Time kStart =
      std::chrono::sys_days(std::chrono::year(2030) / std::chrono::January / 1);

  explicit ManualScheduler(std::uint64_t seed = 1) : random_(seed) {}
  // A task can own handles, whose cancelling must find the map intact.
  ~ManualScheduler() override {
    while (!tasks_.empty()) tasks_.extract(tasks_.begin());
  }

  Time now() const override { return kStart + elapsed_; }
  Instant monotonic() const override { return Instant(std::chrono::hours(1) + elapsed_); }
  std::uint64_t random() override { return random_(); }
  net::Handle after(Duration delay, std::function<void()> task) override {
    const Slot slot{elapsed_ + std::max(delay, Duration(0)), scheduled_++};
    tasks_.emplace(slot, std::move(task));
    return net::Handle([this, slot] { tasks_.extract(slot); });
  }

  // Runs all that comes due, also what those tasks schedule.
  void advance(Duration span = {}) {
    const Duration end = elapsed_ + span;
    while (!tasks_.empty() && tasks_.begin()->first.first <= end) runNext();
    elapsed_ = end;
  }
  // Moves the clock and runs nothing, as for a frozen process.
  void freezeFor(Duration span) { elapsed_ += span; }
  // Moves to the next task and runs it. False if there is none.
  bool runNext() {
    if (tasks_.empty()) return false;
    const auto next = tasks_.extract(tasks_.begin());
    elapsed_ = std::max(elapsed_, next.key().first);
    next.mapped()();
    return true;
  }
  std::optional<Duration> untilNext() const {
    if (tasks_.empty()) return std::nullopt;
    return std::max(tasks_.begin()->first.first - elapsed_, Duration(0));
  }

 private:
  using Slot = std::pair<Duration, std::uint64_t>;

  Duration elapsed_{0};
  std::uint64_t scheduled_ = 0;
  std::mt19937_64 random_;
  std::map<Slot, std::function<void()>> tasks_;
};

}  // namespace muster::test
