#include "kube/pace.h"

#include <algorithm>

namespace muster::kube {

void Pace::note(const Reply& reply, Instant sent, Instant answered) {
  const bool shed = reply.code == 429 || reply.code == 503 || reply.code == 504;
  if (!shed && answered - sent < kSlow) {
    if (reply.code == 0 || ++quickAnswers_ < limit_) return;
    limit_ = std::min(limit_ + 1, most_);
  } else if (sent >= lastCut_ && answered > lastCut_) {
    // What left before the last cut says nothing of its effect. The floor keeps a few writes that
    // hang, as on a dead webhook, from holding up all others.
    limit_ = std::max({limit_ / 2, most_ / 4, 1});
    lastCut_ = answered;
  }
  quickAnswers_ = 0;
}

}  // namespace muster::kube
