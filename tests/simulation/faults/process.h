#pragma once

#include <map>

#include "tests/simulation/timeline.h"

namespace muster::simulation {

// The thread of one program, which can be frozen or killed. It must last as long as the run.
class Process final : public net::Scheduler {
 public:
  Process(Timeline& timeline, std::string name) : timeline_(timeline), name_(std::move(name)) {}
  ~Process() override { kill(); }

  Time now() const override { return timeline_.now(); }
  Instant monotonic() const override { return timeline_.scheduler().monotonic(); }
  std::uint64_t random() override { return timeline_.scheduler().random(); }
  net::Handle after(Duration delay, std::function<void()> task) override {
    return net::Handle([this, id = post(delay, std::move(task))] { tasks_.extract(id); });
  }
  // Like `after`, for a task that nobody cancels.
  std::uint64_t post(Duration delay, std::function<void()> task) {
    const std::uint64_t id = posted_++;
    if (!alive_) return id;
    tasks_.emplace(id, std::move(task));
    timeline_.later(delay, [this, id] { fire(id); });
    return id;
  }

  const std::string& name() const { return name_; }
  bool alive() const { return alive_; }
  void freezeFor(Duration span) { thaw_ = now() + span; }
  void kill() {
    alive_ = false;
    while (!tasks_.empty()) tasks_.extract(tasks_.begin());
  }

 private:
  void fire(std::uint64_t id) {
    if (now() < thaw_) {
      // What came due meanwhile runs in any order.
      timeline_.later(thaw_ - now() + timeline_.between(0ms, 1ms), [this, id] { fire(id); });
    } else if (const auto task = tasks_.extract(id)) {
      task.mapped()();
    }
  }

  Timeline& timeline_;
  std::string name_;
  bool alive_ = true;
  Time thaw_;
  std::uint64_t posted_ = 0;
  std::map<std::uint64_t, std::function<void()>> tasks_;
};

}  // namespace muster::simulation
