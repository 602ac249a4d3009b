#include "controllers/usage/view.h"

#include "controllers/metrics/gauges.h"

namespace muster::controllers {

void addUsageGauges(const UsageView& view, Gauges& gauges) {
  gauges.set("muster_usage_records_healthy", "1 while usage records can be read and written.", {},
             view.healthy);
  for (const insight::BudgetStanding& standing : view.standings()) {
    const api::Budget& budget = standing.budget;
    const Gauges::Labels labels{{"cluster_queue", budget.clusterQueue},
                                {"local_queue", budget.localQueue.name},
                                {"namespace", budget.localQueue.ns}};
    gauges.set("muster_budget_gpu_hours", "A budget for its period.", labels, budget.gpuHours);
    gauges.set("muster_budget_used_gpu_hours", "What has been used of a budget in this period.",
               labels, *standing.usedHours);
  }
}

}  // namespace muster::controllers
