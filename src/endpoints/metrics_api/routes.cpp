#include "endpoints/metrics_api/routes.h"

#include <algorithm>

#include "api/metrics_groups.h"
#include "endpoints/metrics_api/backend.h"
#include "endpoints/metrics_api/queue_metrics.h"

namespace muster::endpoints::hpa {
namespace {

// Clients ask for discovery often, so it brings a listing forward only if listings are cheap.
constexpr int kDiscoveryThrift = 100;

// It runs on the server thread, which checks the caller and hands the rest to another.
struct GroupHandler {
  api::MetricsGroup group;
  Reports& reports;
  Backend& backend;
  // Null if muster does no queueing.
  const controllers::ControlPlane* plane;
  gpu::Accelerators accelerators;

  void operator()(const net::ServerRequest& http, net::Respond respond) const {
    std::vector<std::string_view> parts = net::splitOn('/', http.path);
    parts.erase(parts.begin(), parts.begin() + 2);
    if (parts.empty()) {
      return reports.serveFixed(http, {.path = http.path}, std::move(respond),
                                groupDocument(group));
    }
    const bool served = std::ranges::count(api::versionsOf(group), parts.front()) > 0;
    if (served && parts.size() == 1)
      return discover(http, std::string(parts.front()), std::move(respond));
    auto request = served ? readRoute(group, parts) : std::nullopt;
    if (!request) {
      return respond(failure(404, "NotFound", "the server could not find the requested resource"));
    }
    if (const auto read = readSelectors(http.query, *request); !read) {
      return reports.serveFixed(http, request->reading, std::move(respond),
                                failure(400, "BadRequest", read.error().message));
    }
    if (hasQueues() && (request->metric == kWaitingWorkloads || request->metric == kWaitingGpus)) {
      return reports.serve(http, request->reading, std::move(respond), [this, asked = *request] {
        return takeQueueMetric(*plane, asked, accelerators);
      });
    }
    reports.guard(http, request->reading, std::move(respond),
                  [this, asked = *request](const net::Respond& allowed) {
                    backend.loop.post([this, asked, allowed] { backend.answer(asked, allowed); });
                  });
  }

  bool hasQueues() const { return plane != nullptr && group == api::MetricsGroup::External; }

  void discover(const net::ServerRequest& http, const std::string& version,
                net::Respond respond) const {
    reports.guard(http, {.path = http.path}, std::move(respond),
                  [this, version](const net::Respond& allowed) {
                    backend.loop.post([this, version, allowed] {
                      std::vector<Listed> entries = backend.catalog.entries(group);
                      if (hasQueues()) {
                        entries.push_back({kWaitingGpus});
                        entries.push_back({kWaitingWorkloads});
                      }
                      allowed(versionDocument(group, version, entries));
                      backend.catalog.refresh(kDiscoveryThrift);
                    });
                  });
  }
};

}  // namespace

void addMetricsApis(Router& router, Reports& reports, Backend& backend,
                    const controllers::ControlPlane& plane, const api::Settings& settings) {
  for (const api::MetricsGroup group : api::servedGroups(settings.metricsApi)) {
    router.add(
        "/apis/" + api::nameOf(group),
        GroupHandler{group, reports, backend, settings.metricsApi.standalone ? nullptr : &plane,
                     gpu::Accelerators(settings.audit.accelerators)});
  }
}

}  // namespace muster::endpoints::hpa
