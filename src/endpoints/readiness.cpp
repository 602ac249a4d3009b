#include "endpoints/readiness.h"

namespace muster::endpoints {

void Readiness::addTo(Router& router) const {
  router.add("/readyz", [this](const net::ServerRequest&, const net::Respond& respond) {
    const Stage stage = stage_;
    const char* why = stage == Stage::Stopping ? "muster is stopping" : "muster is still listing";
    respond({.status = stage == Stage::Ready ? 200 : 503,
             .contentType = "text/plain",
             .body = stage == Stage::Ready ? "ok" : why});
  });
}

void Readiness::await(std::function<bool()> warm) {
  warm_ = std::move(warm);
  look(stateLoop_.monotonic() + kLongestWarmUp);
}

void Readiness::retire() {
  next_ = {};
  stage_ = Stage::Stopping;
}

void Readiness::look(Instant until) {
  if (warm_() || stateLoop_.monotonic() >= until) {
    stage_ = Stage::Ready;
  } else {
    next_ = stateLoop_.after(std::chrono::milliseconds(50), [this, until] { look(until); });
  }
}

}  // namespace muster::endpoints
