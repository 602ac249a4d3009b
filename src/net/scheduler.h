#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "base/time.h"

namespace muster::net {

// Owns work in flight. Destroying or replacing it cancels the work, and its callbacks never run
// afterwards. That is safe after the work ended and from within its own callback, but the handle
// must not outlive whatever issued it.
class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(std::function<void()> cancel) : cancel_(std::move(cancel)) {}
  Handle(Handle&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    Handle replaced(std::move(other));
    cancel_.swap(replaced.cancel_);
    return *this;
  }
  ~Handle() {
    if (cancel_) cancel_();
  }

 private:
  std::function<void()> cancel_;
};

// Time and chance, for code on one thread. Tests and the simulation supply their own.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual Time now() const = 0;
  virtual Instant monotonic() const = 0;
  // Never runs the task before returning. A zero delay lets waiting I/O go first.
  virtual Handle after(Duration delay, std::function<void()> task) = 0;
  virtual std::uint64_t random() = 0;
};

}  // namespace muster::net
