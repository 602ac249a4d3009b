#include "endpoints/metrics_api/backend.h"
#include "rules/queries.h"

// external.metrics.k8s.io, from Prometheus.
namespace muster::endpoints::hpa {
namespace {

// The HPA adds up the items, so a utilisation must come as one.
void answerWithGpus(Backend& backend, const Request& request, const std::string& metric,
                    const net::Respond& respond) {
  backend.fetchGpus(
      {.metric = metric, .ns = request.ns, .matchers = *promql::matchersOf(request.series)},
      respond, [&backend, request, metric, respond](std::vector<gpu::Reading> readings) {
        std::erase_if(readings,
                      [&](const gpu::Reading& each) { return each.pod.ns != request.ns; });
        Backend::Samples samples;
        if (const auto value = gpu::combine(metric, readings)) {
          samples.push_back({.value = *value});
        }
        respond(externalAnswer(request, samples, backend.loop.now()));
      });
}

// False if the metric is in no listing.
bool answerIfListed(Backend& backend, const Request& request, const net::Respond& respond) {
  const rules::Source* source = backend.catalog.external(request.metric);
  if (source == nullptr) {
    const std::string metric = backend.catalog.gpuMetricLike(request.metric);
    if (!metric.empty()) answerWithGpus(backend, request, metric, respond);
    return !metric.empty();
  }
  auto queries =
      rules::queriesFor(source->rule->metricsQuery,
                        {.source = *source, .ns = request.ns, .seriesSelector = request.series});
  if (!queries) {
    respond(metricNotFound(request, queries.error().message));
    return true;
  }
  backend.fetch(*std::move(queries), respond,
                [&backend, request, respond](const Backend::Samples& samples) {
                  respond(externalAnswer(request, samples, backend.loop.now()));
                });
  return true;
}

}  // namespace

void answerExternal(Backend& backend, const Request& request, const net::Respond& respond) {
  if (answerIfListed(backend, request, respond)) return;
  backend.catalog.refresh(kRequestThrift, [&backend, request, respond] {
    if (!answerIfListed(backend, request, respond)) respond(unlisted(backend, request));
  });
}

}  // namespace muster::endpoints::hpa
