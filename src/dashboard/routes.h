#pragma once

#include "dashboard/errands.h"

namespace muster::dashboard {

// A request under /api/ from a viewer whom the API server has accepted.
struct Call {
  const net::ServerRequest& request;
  Viewer& viewer;
  Errands& errands;
  net::Respond respond;
};

void route(const Call& call);

}  // namespace muster::dashboard
