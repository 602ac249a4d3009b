#include "endpoints/metrics_api/catalog.h"

#include <algorithm>

#include "endpoints/metrics_api/objects.h"
#include "gpu/attribution.h"
#include "kube/status.h"
#include "net/log.h"

namespace muster::endpoints::hpa {
namespace {

constexpr Duration kShortestPause = std::chrono::seconds(2);
constexpr Duration kKindsLifetime = std::chrono::minutes(1);

// Each can be made from more than one series, so it may have values without a series of its name.
std::set<std::string> standingGpuMetrics() {
  return {gpu::kUtilization, gpu::kMemoryUtilization, gpu::kPowerWatts, "DCGM_FI_DEV_GPU_UTIL"};
}

// Two requests then describe every kind.
kube::ClusterAccess askingForAllKinds(kube::ClusterAccess cluster) {
  cluster.headers.emplace_back(
      "Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
  return cluster;
}

void addKinds(const Json& discovery, rules::Kinds& kinds) {
  for (const Json& group : items(at(discovery, "items"))) {
    const std::string name(asText(at(group, "metadata", "name")));
    if (name.ends_with("metrics.k8s.io")) continue;
    // The preferred version comes first, and so is found first.
    for (const Json& version : items(at(group, "versions"))) {
      for (const Json& each : items(at(version, "resources"))) {
        const api::Resource kind{name, std::string(asText(at(version, "version"))),
                                 std::string(asText(at(each, "responseKind", "kind"))),
                                 std::string(asText(at(each, "resource"))),
                                 at(each, "scope") == "Namespaced"};
        if (!kind.kind.empty()) kinds.push_back(kind);
      }
    }
  }
}

const rules::Source* lastSourceOf(const std::vector<rules::Sources>& byRule,
                                  const std::string& key) {
  for (auto sources = byRule.rbegin(); sources != byRule.rend(); ++sources) {
    if (const auto found = sources->find(key); found != sources->end()) return &found->second;
  }
  return nullptr;
}

}  // namespace

const rules::Kinds& gpuKinds() {
  static const rules::Kinds kKinds{api::kPods, api::kNodes, api::kNamespaces, kServiceKind,
                                   api::kJobs};
  return kKinds;
}

Catalog::Catalog(net::EventLoop& loop, kube::ClusterAccess cluster, prom::Client* prometheus,
                 const api::MetricsApiSettings& settings, const rules::Rules& ruleSet)
    : loop_(loop),
      discovery_(loop, askingForAllKinds(std::move(cluster))),
      prometheus_(prometheus),
      settings_(settings),
      rules_(ruleSet),
      gpuMetrics_(standingGpuMetrics()),
      custom_(ruleSet.custom.size()),
      external_(ruleSet.external.size()) {}

void Catalog::start() {
  if (prometheus_ != nullptr) list();
}

void Catalog::refresh(int thrift, std::function<void()> done) {
  const Duration took = lastFailure_.empty() ? ended_ - began_ : Duration(0);
  if (!listing_ && loop_.monotonic() >= ended_ + std::max(kShortestPause, took * thrift)) start();
  if (!done) return;
  if (!listing_) return done();
  waiting_.push_back(std::move(done));
}

void Catalog::list() {
  next_ = {};
  listing_ = true;
  failure_.clear();
  if (rules_.custom.empty() || loop_.monotonic() < kindsDue_) return listSeries();
  readKinds("/api", gpuKinds());
}

void Catalog::readKinds(const std::string& path, rules::Kinds found) {
  calls_.run([&](auto replied) { return discovery_.get(path, std::chrono::seconds(5), replied); },
             [this, path, found = std::move(found)](const kube::Reply& reply) {
               const auto document = parseJson(reply.body);
               if (!reply.ok() || !document) {
                 failure_ = "cannot read the cluster's kinds: " + kube::describe(reply);
                 return listSeries();
               }
               rules::Kinds kinds = found;
               addKinds(*document, kinds);
               if (path == "/api") return readKinds("/apis", std::move(kinds));
               kinds_ = std::move(kinds);
               kindsDue_ = loop_.monotonic() + kKindsLifetime;
               listSeries();
             });
}

void Catalog::listSeries() {
  began_ = loop_.monotonic();
  unanswered_ = 1;
  calls_.run(
      [&](auto answered) {
        return prometheus_->names(gpu::exporterSelectors(), settings_.discoveryWindow, answered);
      },
      [this](const Result<prom::Answer>& answer) {
        if (!answer) return finishOne(answer);
        gpuMetrics_ = standingGpuMetrics();
        for (const promql::Sample& each : answer->samples) {
          if (gpu::isGpuMetric(each.name())) gpuMetrics_.emplace(each.name());
        }
        finishOne(answer);
      });
  for (std::size_t i = 0; i < custom_.size(); ++i) listRule(rules_.custom[i], custom_[i], false);
  for (std::size_t i = 0; i < external_.size(); ++i)
    listRule(rules_.external[i], external_[i], true);
}

void Catalog::listRule(const rules::Rule& rule, rules::Sources& sources, bool isExternal) {
  ++unanswered_;
  calls_.run(
      [&](auto answered) {
        return prometheus_->series(rule.seriesQuery, settings_.discoveryWindow, answered);
      },
      [this, &rule, &sources, isExternal](const Result<prom::Answer>& answer) {
        if (!answer) return finishOne(Error{answer.error().message + ", for " + rule.seriesQuery});
        sources = isExternal ? rules::externalSources(rule, answer->samples, kinds_)
                             : rules::customSources(rule, answer->samples, kinds_);
        finishOne(answer);
      });
}

void Catalog::finishOne(const Result<prom::Answer>& answer) {
  if (!answer && failure_.empty()) failure_ = answer.error().message;
  if (--unanswered_ == 0) finish();
}

void Catalog::finish() {
  if (!failure_.empty() && lastFailure_.empty()) log::warning("cannot list metrics: {}", failure_);
  lastFailure_ = failure_;
  listing_ = false;
  ended_ = loop_.monotonic();
  next_ = loop_.after(settings_.relistInterval, [this] { list(); });
  for (const auto& done : std::exchange(waiting_, {})) done();
}

std::string Catalog::gpuMetricLike(const std::string& name) const {
  const std::string lower = net::lowerCase(name);
  const auto found = std::ranges::find(gpuMetrics_, lower, net::lowerCase);
  return found == gpuMetrics_.end() ? "" : *found;
}

const rules::Source* Catalog::custom(const api::Resource& kind, const std::string& metric) const {
  return lastSourceOf(custom_, rules::qualifiedName(kind) + "/" + metric);
}

const rules::Source* Catalog::external(const std::string& metric) const {
  if (const rules::Source* exact = lastSourceOf(external_, metric)) return exact;
  // client-go sends the name in lower case.
  const std::string lower = net::lowerCase(metric);
  for (const rules::Sources& sources : external_) {
    for (const auto& entry : sources) {
      if (net::lowerCase(entry.first) == lower) return lastSourceOf(external_, entry.first);
    }
  }
  return nullptr;
}

std::vector<Listed> Catalog::entries(api::MetricsGroup group) const {
  if (group == api::MetricsGroup::Resource) return {{"nodes", false}, {"pods", true}};
  const bool isExternal = group == api::MetricsGroup::External;
  std::map<std::string, bool> namespaced;
  for (const std::string& metric : gpuMetrics_) {
    for (const api::Resource& kind : gpuKinds()) {
      namespaced[isExternal ? metric : rules::qualifiedName(kind) + "/" + metric] =
          isExternal || kind.namespaced;
    }
  }
  for (const rules::Sources& sources : isExternal ? external_ : custom_) {
    for (const auto& [name, source] : sources)
      namespaced[name] = isExternal || !source.nsLabel.empty();
  }
  std::vector<Listed> listed;
  listed.reserve(namespaced.size());
  for (const auto& [name, inNamespace] : namespaced) listed.push_back({name, inNamespace});
  return listed;
}

}  // namespace muster::endpoints::hpa
