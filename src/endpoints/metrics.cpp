#include "endpoints/metrics.h"

namespace muster::endpoints {

void addMetrics(Router& router, Reports& reports, controllers::Metrics& metrics) {
  const Reports::Take take = [&reports, &metrics] {
    return [&reports, scrape = metrics.scrape()] {
      return net::ServerResponse{200, "text/plain; version=0.0.4; charset=utf-8",
                                 scrape(reports.responses())};
    };
  };
  router.add("/metrics", [&reports, take](const net::ServerRequest& request, net::Respond respond) {
    if (request.path != "/metrics")
      return respond(failure(404, "NotFound", "the path is /metrics"));
    reports.serve(request, {.path = request.path}, std::move(respond), take);
  });
}

}  // namespace muster::endpoints
