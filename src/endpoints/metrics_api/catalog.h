#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "endpoints/metrics_api/calls.h"
#include "endpoints/metrics_api/documents.h"
#include "kube/http_api_server.h"
#include "prometheus/client.h"
#include "rules/naming.h"

namespace muster::endpoints::hpa {

// The kinds that have GPU metrics.
const rules::Kinds& gpuKinds();

// The metrics that exist. A listing that fails leaves what the one before it found.
class Catalog {
 public:
  // `prometheus` may be null. It and the references must outlive this.
  Catalog(net::EventLoop& loop, kube::ClusterAccess cluster, prom::Client* prometheus,
          const api::MetricsApiSettings& settings, const rules::Rules& ruleSet);

  void start();
  // Lists again, unless that would take more than one part in `thrift` of the time. Calls `done`,
  // if it is set, at once or when the listing has ended.
  void refresh(int thrift, std::function<void()> done = nullptr);
  // Why the last listing failed, or empty.
  const std::string& lastFailure() const { return lastFailure_; }

  const rules::Kinds& kinds() const { return kinds_; }
  bool hasGpuMetric(const std::string& name) const { return gpuMetrics_.contains(name); }
  // A query has found it.
  void noteGpuMetric(const std::string& name) { gpuMetrics_.insert(name); }
  // The spelling of a GPU metric, which clients give in lower case when it is external.
  std::string gpuMetricLike(const std::string& name) const;
  // Null if no rule yields it. Of several rules, the last counts.
  const rules::Source* custom(const api::Resource& kind, const std::string& metric) const;
  const rules::Source* external(const std::string& metric) const;
  // Never empty, since kubectl and Helm take that for an error.
  std::vector<Listed> entries(api::MetricsGroup group) const;

 private:
  void list();
  void readKinds(const std::string& path, rules::Kinds found);
  void listSeries();
  void listRule(const rules::Rule& rule, rules::Sources& sources, bool isExternal);
  void finishOne(const Result<prom::Answer>& answer);
  void finish();

  net::EventLoop& loop_;
  kube::HttpApiServer discovery_;
  prom::Client* prometheus_;
  const api::MetricsApiSettings& settings_;
  const rules::Rules& rules_;

  rules::Kinds kinds_ = gpuKinds();
  Instant kindsDue_;
  std::set<std::string> gpuMetrics_;
  // One for each rule.
  std::vector<rules::Sources> custom_;
  std::vector<rules::Sources> external_;

  bool listing_ = false;
  int unanswered_ = 0;
  Instant began_;
  Instant ended_;
  std::string failure_;
  std::string lastFailure_;
  std::vector<std::function<void()>> waiting_;
  Calls calls_;
  net::Handle next_;
};

}  // namespace muster::endpoints::hpa
