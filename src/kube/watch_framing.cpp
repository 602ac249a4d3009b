#include "kube/watch_framing.h"

#include <algorithm>
#include <utility>

namespace muster::kube {

WatchFraming::State WatchFraming::take(std::string_view data,
                                       const std::function<bool(std::string_view)>& onEvent) {
  while (true) {
    const std::size_t end = std::min(data.find('\n'), data.size());
    if (unfinished_.size() + end > longestEvent_) return State::EventTooLong;
    if (end == data.size()) break;
    std::string joined = std::exchange(unfinished_, {});
    std::string_view line = data.substr(0, end);
    if (!joined.empty()) line = joined.append(line);
    data.remove_prefix(end + 1);
    const bool blank = line.find_first_not_of(" \t\r") == std::string_view::npos;
    if (!blank && !onEvent(line)) return State::Stopped;
  }
  unfinished_ += data;
  return State::Open;
}

}  // namespace muster::kube
