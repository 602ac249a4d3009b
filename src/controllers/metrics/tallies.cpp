#include "controllers/metrics/tallies.h"

#include <algorithm>

namespace muster::controllers {

void Tallies::count(const Subject& subject, const MetricName& metric,
                    const prometheus::Labels& labels, double amount) {
  auto*& family = counters_.byName[metric.name];
  if (family == nullptr) {
    family = &prometheus::BuildCounter().Name(metric.name).Help(metric.help).Register(*registry_);
  }
  prometheus::Counter& counter = family->Add(labels);
  counters_.series[subject][&counter] = family;
  counter.Increment(amount);
}

void Tallies::time(const Subject& subject, const MetricName& metric,
                   const prometheus::Labels& labels, Duration took) {
  auto*& family = histograms_.byName[metric.name];
  if (family == nullptr) {
    family = &prometheus::BuildHistogram().Name(metric.name).Help(metric.help).Register(*registry_);
  }
  prometheus::Histogram& histogram = family->Add(labels, metric.buckets);
  histograms_.series[subject][&histogram] = family;
  // The two ends of a span can come from different clocks.
  histogram.Observe(std::chrono::duration<double>(std::max(took, Duration())).count());
}

void Tallies::forgetUnless(const std::function<bool(const Subject&)>& exists) {
  const auto forget = [&](const auto& entry) {
    if (exists(entry.first)) return false;
    for (const auto& [series, family] : entry.second) family->Remove(series);
    return true;
  };
  std::erase_if(counters_.series, forget);
  std::erase_if(histograms_.series, forget);
}

}  // namespace muster::controllers
