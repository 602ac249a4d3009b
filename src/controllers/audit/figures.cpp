#include "controllers/audit/figures.h"

#include <set>

#include "controllers/metrics/gauges.h"

namespace muster::controllers {
namespace {

void addGpuGauges(const Key& key, const insight::QueueReport& queue, bool measured,
                  Gauges& gauges) {
  std::set<std::string> resources;
  for (const auto& line : queue.lines) resources.insert(line.first.second);
  for (const std::string& resource : resources) {
    const auto set = [&](const std::string& name, const char* help,
                         const insight::Devices& devices) {
      gauges.set("muster_gpus_" + name, help,
                 {{"cluster_queue", queue.clusterQueue},
                  {"local_queue", key.name},
                  {"namespace", key.ns},
                  {"resource", resource}},
                 insight::countOf(devices, resource));
    };
    const insight::Tally& tally = queue.tally;
    set("held", "Devices for which quota is held.", tally.held);
    set("running", "Of those held, the devices in running pods.", tally.running);
    set("stray", "Held past the grace period with no running pod.", tally.stray);
    set("evicted_holding", "Held past the grace period by evicted Workloads.",
        tally.evictedHolding);
    if (!measured) continue;
    set("busy", "Of those running, the devices that were active in the window.", tally.busy);
    set("idle", "Held by Workloads whose devices were all unused in the window.", tally.idle);
  }
}

}  // namespace

void addAuditGauges(const AuditFigures& figures, Gauges& gauges) {
  for (const auto& [key, queue] : figures.queues)
    addGpuGauges(key, queue, figures.metricsFresh == true, gauges);
  constexpr const char* kFresh = "1 while the audit can read the source.";
  gauges.set("muster_audit_source_fresh", kFresh, {{"source", "pods"}}, figures.podsFresh);
  if (figures.metricsFresh) {
    gauges.set("muster_audit_source_fresh", kFresh, {{"source", "prometheus"}},
               *figures.metricsFresh);
  }
  gauges.set("muster_reclaim_deferred_workloads",
             "Workloads that only the rate limit keeps from being reclaimed.", {},
             figures.deferred);
  for (const auto& [labels, count] : figures.measures) {
    const auto& [queue, cause, measure] = labels;
    gauges.set("muster_reclaim_measures_total", "What reclaim policies have done.",
               {{"cluster_queue", queue}, {"cause", cause}, {"measure", measure}}, count);
  }
}

}  // namespace muster::controllers
