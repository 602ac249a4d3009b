#include "endpoints/liveness.h"

namespace muster::endpoints {
namespace {

constexpr Duration kBeatEvery = std::chrono::seconds(10);
// Far above the longest pass, which is a new leader's first.
constexpr Duration kLongestStall = std::chrono::minutes(2);

}  // namespace

void Liveness::addTo(Router& router) const {
  router.add("/healthz", [this](const net::ServerRequest&, const net::Respond& respond) {
    const bool stuck = stateLoop_.monotonic() > lastBeat_.load() + kLongestStall;
    respond({.status = stuck ? 500 : 200,
             .contentType = "text/plain",
             .body = stuck ? "the thread that makes decisions is stuck" : "ok"});
  });
}

void Liveness::beat() {
  lastBeat_ = stateLoop_.monotonic();
  next_ = stateLoop_.after(kBeatEvery, [this] { beat(); });
}

}  // namespace muster::endpoints
