#pragma once

#include "tests/simulation/timeline.h"

namespace muster::simulation {

// The API server gives up on a request after this long.
inline constexpr Duration kLongestWrite = 34s;

// How likely each fault is. A default one has none.
struct Weather {
  // For each request.
  double slow = 0;
  double unreachable = 0;
  double throttled = 0;
  double serverError = 0;
  double lostRequest = 0;
  double lostReply = 0;
  // For each write.
  double rivalWrite = 0;
  double lateCommit = 0;
  double appliedTwice = 0;
  double crash = 0;
  // For each list.
  double shortPage = 0;
  // For each batch of watch events.
  double staleWatch = 0;
  double brokenWatch = 0;
  double silentWatch = 0;

  // Leaves about half of the faults out, since one that always strikes hides the others.
  static Weather random(Timeline& timeline) {
    const auto rate = [&](double most) {
      return timeline.chance(0.5) ? 0 : most / timeline.pick({1, 3, 10});
    };
    return {.slow = rate(0.3),
            .unreachable = rate(0.05),
            .throttled = rate(0.1),
            .serverError = rate(0.1),
            .lostRequest = rate(0.05),
            .lostReply = rate(0.1),
            .rivalWrite = rate(0.15),
            .lateCommit = rate(0.2),
            .appliedTwice = rate(0.15),
            .crash = rate(0.05),
            .shortPage = rate(0.9),
            .staleWatch = rate(0.3),
            .brokenWatch = rate(0.1),
            .silentWatch = rate(0.02)};
  }
};

}  // namespace muster::simulation
