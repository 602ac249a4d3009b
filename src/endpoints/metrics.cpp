#include "endpoints/metrics.h"

namespace muster::endpoints {

void addMetrics(Router& router, Reports& reports, controllers::Metrics& metrics,
                const std::function<std::string()>& more) {
  const Reports::Take take = [&reports, &metrics, more] {
    return [&reports, more, scrape = metrics.scrape()] {
      return net::ServerResponse{200, "text/plain; version=0.0.4; charset=utf-8",
                                 scrape(reports.responses()) + more()};
    };
  };
  router.add("/metrics", [&reports, take](const net::ServerRequest& request, net::Respond respond) {
    if (request.path != "/metrics")
      return respond(failure(404, "NotFound", "the path is /metrics"));
    reports.serve(request, {.path = request.path}, std::move(respond), take);
  });
}

}  // namespace muster::endpoints
