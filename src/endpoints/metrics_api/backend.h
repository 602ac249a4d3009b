#pragma once

#include <functional>
#include <string>
#include <vector>

#include "endpoints/metrics_api/catalog.h"
#include "endpoints/metrics_api/objects.h"
#include "gpu/attribution.h"

namespace muster::endpoints::hpa {

// All that answering a request takes. It lives on one loop's thread.
class Backend {
 public:
  using Samples = std::vector<promql::Sample>;

  // `prometheus` may be null. It and the references must outlive this.
  Backend(net::EventLoop& eventLoop, kube::HttpApiServer& server,
          const kube::ClusterAccess& cluster, prom::Client* prometheus,
          const api::MetricsApiSettings& settings, const rules::Rules& given)
      : loop(eventLoop),
        ruleSet(given),
        objects(eventLoop, server),
        catalog(eventLoop, cluster, prometheus, settings, given),
        prometheus_(prometheus) {}

  void start();
  void answer(const Request& request, const net::Respond& respond);

  // Both answer `respond` themselves if Prometheus fails.
  void fetch(std::vector<std::string> queries, const net::Respond& respond,
             std::function<void(Samples)> done);
  // The readings that belong to a pod that can hold a device, or to none.
  void fetchGpus(gpu::Question question, const net::Respond& respond,
                 std::function<void(const std::vector<gpu::Reading>&)> done);

  net::EventLoop& loop;
  const rules::Rules& ruleSet;
  Objects objects;
  Catalog catalog;

 private:
  prom::Client* prometheus_;
  std::string lastWarning_;
  Calls calls_;
};

// A request may list again for a metric that it misses, in up to a tenth of the time.
inline constexpr int kRequestThrift = 10;

// One for each group.
void answerCustom(Backend& backend, const Request& request, const net::Respond& respond);
void answerExternal(Backend& backend, const Request& request, const net::Respond& respond);
void answerUsage(Backend& backend, const Request& request, const net::Respond& respond);
// For a metric that is in no listing: an error if the listing failed, since it may exist.
net::ServerResponse unlisted(const Backend& backend, const Request& request);

}  // namespace muster::endpoints::hpa
