#pragma once

#include <prometheus/metric_family.h>

#include <map>
#include <string>
#include <vector>

#include "controllers/metrics/metrics.h"
#include "controllers/metrics/snapshot.h"

namespace muster::controllers {

// The series of one scrape that are read, not counted.
class Gauges {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // A name that ends in `_total` is exposed as a counter.
  template <class Number>
  void set(const std::string& name, const char* help, Labels labels, Number value) {
    add(name, help, std::move(labels), static_cast<double>(value));
  }
  void moveInto(std::vector<prometheus::MetricFamily>& families);

 private:
  void add(const std::string& name, const char* help, Labels labels, double value);

  std::map<std::string, prometheus::MetricFamily> families_;
};

// The `kueue_*` gauges.
void addQueueGauges(const MetricsSnapshot& snapshot, Gauges& gauges);
// The `muster_*` and `process_*` series.
void addOwnGauges(const MetricsSnapshot& snapshot, const Metrics::Responses& responses,
                  Gauges& gauges);

}  // namespace muster::controllers
