#include "endpoints/metrics_api/backend.h"

#include <algorithm>
#include <iterator>

#include "endpoints/router.h"
#include "net/log.h"
#include "prometheus/batch.h"

namespace muster::endpoints::hpa {

void Backend::start() {
  objects.start();
  catalog.start();
}

void Backend::answer(const Request& request, const net::Respond& respond) {
  if (prometheus_ == nullptr) return respond(fetchFailed({"prometheus.url is not set"}));
  if (!objects.synced()) {
    return respond(
        failure(503, "ServiceUnavailable", "muster is still reading the cluster: try again"));
  }
  if (const auto matchers = promql::matchersOf(request.series); !matchers) {
    return respond(metricNotFound(request, matchers.error().message));
  }
  switch (request.group) {
    case api::MetricsGroup::Custom: return answerCustom(*this, request, respond);
    case api::MetricsGroup::External: return answerExternal(*this, request, respond);
    case api::MetricsGroup::Resource: return answerUsage(*this, request, respond);
  }
}

void Backend::fetch(std::vector<std::string> queries, const net::Respond& respond,
                    std::function<void(Samples)> done) {
  if (queries.empty()) return done({});
  calls_.run(
      [&](auto answered) { return prom::queryAll(*prometheus_, std::move(queries), answered); },
      [this, respond, done = std::move(done)](Result<std::vector<prom::Answer>> answers) {
        if (!answers) return respond(fetchFailed(answers.error()));
        Samples samples;
        for (prom::Answer& each : *answers) {
          std::ranges::move(each.samples, std::back_inserter(samples));
          if (each.warnings.empty() || each.warnings.front() == lastWarning_) continue;
          lastWarning_ = each.warnings.front();
          log::warning("Prometheus warns: {}", lastWarning_);
        }
        done(std::move(samples));
      });
}

void Backend::fetchGpus(gpu::Question question, const net::Respond& respond,
                        std::function<void(const std::vector<gpu::Reading>&)> done) {
  // Applications have series with such names too.
  if (!question.metric.starts_with("DCGM_") && question.metric != gpu::kUtilization &&
      question.metric != gpu::kMemoryUtilization && question.metric != gpu::kPowerWatts) {
    question.matchers.push_back({"gpu_id", "!=", ""});
  }
  const auto finish = [this, metric = question.metric,
                       done = std::move(done)](const Samples& samples) {
    std::vector<gpu::Reading> readings = gpu::readingsOf(metric, samples);
    if (!readings.empty()) catalog.noteGpuMetric(metric);
    for (gpu::Reading& reading : readings) {
      if (!objects.mayHoldDevices(reading.pod)) reading.pod = {};
    }
    done(readings);
  };
  const std::vector<std::string> first(1, gpu::queryFor(question));
  fetch(first, respond,
        [this, question = std::move(question), respond, finish](const Samples& own) {
          const std::string totals = gpu::queryForTotals(question, own);
          if (totals.empty()) return finish(own);
          fetch({totals}, respond, [own, finish](Samples all) {
            // That query ignores the request's selector, so only what belongs to no pod counts.
            std::erase_if(all, [](const promql::Sample& each) {
              return !gpu::podOf(each.labels).name.empty();
            });
            all.insert(all.end(), own.begin(), own.end());
            finish(all);
          });
        });
}

net::ServerResponse unlisted(const Backend& backend, const Request& request) {
  const std::string& why = backend.catalog.lastFailure();
  return why.empty() ? metricNotFound(request) : fetchFailed({why});
}

}  // namespace muster::endpoints::hpa
