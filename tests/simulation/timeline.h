#pragma once

#include <fmt/core.h>

#include <deque>
#include <ostream>
#include <vector>

#include "tests/support/manual_scheduler.h"

namespace muster::simulation {

using namespace std::chrono_literals;

// The one clock and the one source of chance of a run, so that a seed decides everything.
class Timeline {
 public:
  explicit Timeline(std::uint64_t seed, std::ostream* trace = nullptr)
      : scheduler_(seed), trace_(trace) {}

  test::ManualScheduler& scheduler() { return scheduler_; }
  Time now() const { return scheduler_.now(); }
  // The task cannot be cancelled.
  void later(Duration delay, std::function<void()> task) {
    tasks_.push_back(scheduler_.after(delay, std::move(task)));
  }

  // Both ends are included.
  int between(int least, int most) {
    return least + static_cast<int>(scheduler_.random() % (most - least + 1));
  }
  Duration between(Duration least, Duration most) {
    return least + Duration(scheduler_.random() % ((most - least).count() + 1));
  }
  bool chance(double probability) {
    return static_cast<double>(scheduler_.random() >> 11) * 0x1p-53 < probability;
  }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices.empty() ? T() : choices[scheduler_.random() % choices.size()];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[scheduler_.random() % choices.size()];
  }

  bool tracing() const { return trace_ != nullptr; }
  template <class... Args>
  void note(std::string_view who, fmt::format_string<Args...> format, Args&&... args) const {
    if (!tracing()) return;
    const std::chrono::duration<double> elapsed = now() - test::ManualScheduler::kStart;
    *trace_ << fmt::format("{:8.3f} {:<10} {}\n", elapsed.count(), who,
                           fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  test::ManualScheduler scheduler_;
  std::deque<net::Handle> tasks_;
  std::ostream* trace_;
};

}  // namespace muster::simulation
