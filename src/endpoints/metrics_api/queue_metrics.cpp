#include "endpoints/metrics_api/queue_metrics.h"

#include <map>

#include "controllers/cluster.h"
#include "endpoints/metrics_api/documents.h"
#include "endpoints/router.h"
#include "engine/requests.h"
#include "lifecycle/state.h"

namespace muster::endpoints::hpa {
namespace {

double gpusOf(const api::Workload& workload, const gpu::Accelerators& accelerators) {
  // As the pods ask for them, before any transformation of resources.
  static const api::Config kPlain = api::defaultConfig();
  double count = 0;
  for (const api::PodSetRequest& set :
       engine::resourceRequests(engine::demandOf(workload, {kPlain}))) {
    for (const auto& [resource, amount] : set.resources) {
      if (accelerators.matches(resource)) count += amount.approximate();
    }
  }
  return count;
}

}  // namespace

Reports::Render takeQueueMetric(const controllers::ControlPlane& plane, const Request& request,
                                const gpu::Accelerators& accelerators) {
  if (!plane.synced()) {
    return [] {
      return failure(503, "ServiceUnavailable", "muster is still reading the cluster: try again");
    };
  }
  struct Line {
    StringMap labels;
    std::vector<controllers::WorkloadPtr> waiting;
  };
  std::map<std::string, Line> lines;
  plane.cluster().localQueues.forEachIn(request.ns, [&](const api::LocalQueue& queue) {
    const std::string& name = queue.metadata.key.name;
    const StringMap labels{{"local_queue", name}, {"cluster_queue", queue.spec.clusterQueue}};
    if (request.series.matches(labels)) lines[name].labels = labels;
  });
  plane.cluster().workloads.forEachIn(request.ns, [&](const controllers::WorkloadPtr& workload) {
    const auto line = lines.find(workload->spec.queueName);
    if (line != lines.end() && lifecycle::isPending(*workload))
      line->second.waiting.push_back(workload);
  });
  return [request, accelerators, lines = std::move(lines)] {
    std::vector<promql::Sample> samples;
    for (const auto& entry : lines) {
      samples.push_back({entry.second.labels});
      for (const controllers::WorkloadPtr& workload : entry.second.waiting) {
        samples.back().value +=
            request.metric == kWaitingGpus ? gpusOf(*workload, accelerators) : 1;
      }
    }
    return externalAnswer(request, samples,
                          std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  };
}

}  // namespace muster::endpoints::hpa
