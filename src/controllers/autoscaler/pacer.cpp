#include "controllers/autoscaler/pacer.h"

#include <algorithm>

namespace muster::controllers::autoscaler {
namespace {

constexpr Duration kShortestRest = std::chrono::milliseconds(10);
// A process that was frozen in the middle of the task owes nothing for that.
constexpr Duration kLongestRest = std::chrono::seconds(5);

}  // namespace

void Pacer::within(Duration delay) {
  const Instant now = scheduler_.monotonic();
  const Instant due = std::max(now + delay, restUntil_);
  if (due_ && *due_ <= due) return;
  due_ = due;
  if (!running_) timer_ = scheduler_.after(due - now, [this] { run(); });
}

void Pacer::run() {
  const Instant began = scheduler_.monotonic();
  due_.reset();
  running_ = true;
  task_();
  running_ = false;
  const Instant ended = scheduler_.monotonic();
  restUntil_ = ended + std::clamp(4 * (ended - began), kShortestRest, kLongestRest);
  if (const std::optional<Instant> due = std::exchange(due_, {})) within(*due - ended);
}

}  // namespace muster::controllers::autoscaler
