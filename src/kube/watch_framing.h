#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace muster::kube {

// Cuts a watch's stream, which arrives in pieces of any size, into its events: one on each line.
class WatchFraming {
 public:
  // Far above any object that etcd stores.
  static constexpr std::size_t kLongestEvent = std::size_t{64} << 20;

  enum class State { Open, Stopped, EventTooLong };

  explicit WatchFraming(std::size_t longestEvent = kLongestEvent) : longestEvent_(longestEvent) {}

  // Hands on each event that `data` completes, until `onEvent` returns false.
  State take(std::string_view data, const std::function<bool(std::string_view)>& onEvent);

 private:
  std::size_t longestEvent_;
  std::string unfinished_;
};

}  // namespace muster::kube
