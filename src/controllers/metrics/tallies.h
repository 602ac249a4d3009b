#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/key.h"
#include "base/time.h"

namespace muster::controllers {

struct MetricName {
  std::string name;
  const char* help;
  // A histogram's upper bounds, in seconds.
  std::vector<double> buckets;
};

// What a series is about. The series goes when that does.
struct Subject {
  enum class Kind { Replica, ClusterQueue, LocalQueue, Cohort };

  Kind kind = Kind::Replica;
  Key key;

  auto operator<=>(const Subject&) const = default;
};

// The counters and histograms.
class Tallies {
 public:
  void count(const Subject& subject, const MetricName& metric, const prometheus::Labels& labels,
             double amount = 1);
  void time(const Subject& subject, const MetricName& metric, const prometheus::Labels& labels,
            Duration took);
  void forgetUnless(const std::function<bool(const Subject&)>& exists);
  // Safe to collect from on any thread.
  std::shared_ptr<const prometheus::Registry> registry() const { return registry_; }

 private:
  template <class T>
  struct Families {
    std::map<std::string, prometheus::Family<T>*> byName;
    std::map<Subject, std::map<T*, prometheus::Family<T>*>> series;
  };

  std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  Families<prometheus::Counter> counters_;
  Families<prometheus::Histogram> histograms_;
};

}  // namespace muster::controllers
