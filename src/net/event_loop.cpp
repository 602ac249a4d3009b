#include "net/event_loop.h"

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "net/asio_loop.h"

namespace muster::net {
namespace {

// The handle is the only owner of these, so a completion that is already queued finds them gone.
struct Timer {
  asio::steady_timer timer;
  std::function<void()> task;
};

struct SignalWatch {
  explicit SignalWatch(asio::io_context& io) : signals(io) {}

  asio::signal_set signals;
  std::function<void(int)> received;
};

void awaitSignal(const std::shared_ptr<SignalWatch>& watch) {
  watch->signals.async_wait([weak = std::weak_ptr(watch)](ErrorCode failure, int signal) {
    const auto alive = weak.lock();
    if (failure || !alive) return;
    awaitSignal(alive);
    alive->received(signal);
  });
}

}  // namespace

EventLoop::EventLoop() : impl_(std::make_unique<Impl>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  constexpr int kManyRequests = 8;
  constexpr Duration kShortestRest = std::chrono::milliseconds(1);
  static constexpr Duration kLongestRest = std::chrono::milliseconds(16);
  const auto rest = [&self = *impl_] {
    const bool busy = self.gathers && self.awaited >= kManyRequests;
    return busy ? std::min(self.answerTime / 8, kLongestRest) : Duration();
  };
  while (impl_->io.run_one() > 0) {
    if (rest() < kShortestRest) continue;
    impl_->io.poll();
    std::this_thread::sleep_for(rest());
  }
  impl_->io.restart();
}

void EventLoop::gatherWakeUps() {
  impl_->gathers = true;
}

void EventLoop::stop() {
  impl_->io.stop();
}

void EventLoop::post(std::function<void()> task) {
  asio::post(impl_->io, std::move(task));
}

Handle EventLoop::onSignal(const std::vector<int>& signals, std::function<void(int)> received) {
  const auto watch = std::make_shared<SignalWatch>(impl_->io);
  watch->received = std::move(received);
  for (const int signal : signals) watch->signals.add(signal);
  awaitSignal(watch);
  return Handle([watch] {});
}

Time EventLoop::now() const {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Instant EventLoop::monotonic() const {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now());
}

Handle EventLoop::after(Duration delay, std::function<void()> task) {
  // A timer would cost system calls.
  if (delay <= Duration()) {
    const auto due = std::make_shared<std::function<void()>>(std::move(task));
    asio::post(impl_->io, [weak = std::weak_ptr(due)] {
      if (const auto alive = weak.lock()) std::exchange(*alive, nullptr)();
    });
    return Handle([due] {});
  }
  // Asio counts in nanoseconds, which a longer delay could overflow.
  constexpr Duration kLongestDelay = std::chrono::years(100);
  const auto timer = std::make_shared<Timer>(
      Timer{asio::steady_timer(impl_->io, std::min(delay, kLongestDelay)), std::move(task)});
  timer->timer.async_wait([weak = std::weak_ptr(timer)](ErrorCode failure) {
    const auto alive = weak.lock();
    if (!failure && alive) std::exchange(alive->task, nullptr)();
  });
  return Handle([timer] {});
}

std::uint64_t EventLoop::random() {
  return impl_->random();
}

}  // namespace muster::net
