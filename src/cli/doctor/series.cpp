#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/meta.h"
#include "cli/doctor/checks.h"
#include "gpu/attribution.h"
#include "prometheus/client.h"

namespace muster::cli::doctor {
namespace {

// Such as "2 (a, b)".
std::string countAndSome(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 3;
  const auto some = std::span(names).first(std::min(names.size(), kMostNamed));
  return fmt::format("{} ({}{})", names.size(), fmt::join(some, ", "),
                     names.size() > kMostNamed ? ", ..." : "");
}

// Whether a node's or container's resources hold a device that DCGM or AMD's exporter reports.
bool hasReportedDevice(const Json& resources) {
  return std::ranges::any_of(asStringMap(resources), [](const auto& entry) {
    return entry.second != "0" &&
           RE2::FullMatch(entry.first.str(), R"(nvidia\.com/(gpu|mig-).*|amd\.com/gpu)");
  });
}

// The settings are meant for muster's pods, whose Services and files this machine may lack.
std::vector<prom::Server> waysToPrometheus(const Visit& visit, api::PrometheusSettings settings,
                                           std::string& obstacle) {
  if (!visit.arguments.prometheusUrl.empty()) {
    // The installed credentials are for the installed address only.
    settings = {.url = visit.arguments.prometheusUrl,
                .matchLabels = settings.matchLabels,
                .maxSampleAge = settings.maxSampleAge};
  }
  std::vector<prom::Server> ways;
  std::string scheme;
  std::string name;
  std::string ns;
  std::string port;
  std::string prefix;
  if (RE2::FullMatch(settings.url,
                     R"((https?)://([-\w]+)\.([-\w]+)\.svc[-.\w]*(:\d+)?([^?]*?)/*(?:\?.*)?)",
                     &scheme, &name, &ns, &port, &prefix)) {
    const Key service{ns, fmt::format("{}:{}{}", scheme, name, port.empty() ? ":" : port)};
    ways.push_back(prom::serverBehind(visit.session.access(), service, settings));
    ways.back().access.server += prefix;
  }
  // Whoever can write the ConfigMap must not get this machine's files sent to a server of theirs.
  settings.tokenFile = settings.certFile = settings.keyFile = settings.kubeconfig = "";
  settings.inClusterAuth = false;
  if (auto direct = prom::serverOf(settings)) {
    ways.push_back(*std::move(direct));
  } else {
    obstacle = direct.error().message;
  }
  return ways;
}

std::optional<std::vector<promql::Sample>> fetchUtilization(Visit& visit) {
  const api::Settings settings =
      visit.metricsConfig() ? visit.metricsConfig()->settings : api::Settings();
  const api::PrometheusSettings& given = settings.prometheus;
  if (given.url.empty() && visit.arguments.prometheusUrl.empty()) {
    if (settings.metricsApi.enabled) {
      visit.broken("Prometheus", "prometheus.url is not set",
                   "set it, and run `muster install` again");
    } else {
      visit.skip("Prometheus", "prometheus.url is not set");
    }
    return std::nullopt;
  }
  std::string obstacle;
  for (prom::Server& server : waysToPrometheus(visit, given, obstacle)) {
    const std::string address = server.address();
    auto answer =
        prom::Session(std::move(server)).query(gpu::queryFor({.metric = gpu::kUtilization}));
    if (answer) {
      visit.ok("Prometheus", address + " answers");
      return std::move(answer->samples);
    }
    obstacle += (obstacle.empty() ? "" : "; ") + answer.error().message;
  }
  const bool needsCredentials =
      given.inClusterAuth || !(given.tokenFile + given.certFile + given.kubeconfig).empty();
  if (needsCredentials && visit.arguments.prometheusUrl.empty()) {
    visit.warn("Prometheus", "not checked, since only muster has the credentials: " + obstacle,
               "give --prometheus-url, with an address that needs none");
  } else {
    visit.broken("Prometheus", obstacle,
                 "check prometheus.url, and that Prometheus runs. If only pods can reach it, "
                 "forward its port and give --prometheus-url");
  }
  return std::nullopt;
}

void checkExporter(Visit& visit, const std::vector<gpu::Reading>& readings) {
  if (readings.empty()) {
    return visit.broken(
        "Exporter", "Prometheus has no current series of GPU utilisation",
        "run dcgm-exporter or AMD's device-metrics-exporter, have Prometheus scrape "
        "it, and check prometheus.matchLabels. MIG needs DCGM_FI_PROF_GR_ENGINE_ACTIVE");
  }
  std::set<std::string> hosts;
  std::set<gpu::Device> devices;
  for (const gpu::Reading& each : readings) {
    hosts.insert(each.device.host);
    devices.insert(each.device);
  }
  const auto nodes = visit.session.list({.verb = kube::Verb::List, .resource = api::kNodes});
  if (!nodes) return visit.skip("Exporter", nodes.error().message);
  std::vector<std::string> silent;
  for (const Json& node : *nodes) {
    const std::string name(asText(at(node, "metadata", "name")));
    if (hasReportedDevice(at(node, "status", "capacity")) && !hosts.contains(name))
      silent.push_back(name);
  }
  if (silent.empty()) return visit.ok("Exporter", fmt::format("{} devices report", devices.size()));
  visit.warn("Exporter", "GPU nodes that no series names: " + countAndSome(silent),
             "see that the exporter runs there, and that NODE_NAME gives it the node's name");
}

void checkLabels(Visit& visit, const std::vector<gpu::Reading>& readings) {
  const auto pods = visit.session.list({.verb = kube::Verb::List,
                                        .resource = api::kPods,
                                        .key = {visit.arguments.ns},
                                        .fieldSelector = "status.phase=Running"});
  if (!pods) return visit.skip("Labels", pods.error().message);
  std::map<Key, bool> credited;
  for (const gpu::Reading& each : readings) {
    if (!each.pod.name.empty()) credited[each.pod] = each.shared;
  }
  std::vector<std::string> missing;
  int found = 0;
  int shared = 0;
  for (const Json& pod : *pods) {
    const Key key = api::readMetadata(pod).key;
    if (credited.contains(key)) {
      ++found;
      shared += credited.at(key) ? 1 : 0;
    } else if (std::ranges::any_of(items(at(pod, "spec", "containers")), [](const Json& container) {
                 return hasReportedDevice(at(container, "resources", "limits"));
               })) {
      missing.push_back(key.text());
    }
  }
  if (missing.empty()) {
    return visit.ok("Labels",
                    fmt::format("all {} running GPU pods have series{}", found,
                                shared == 0 ? "" : fmt::format("; {} share a GPU", shared)));
  }
  if (credited.empty()) {
    return visit.broken(
        "Labels",
        "no series names a workload: pod and namespace, or exported_pod and "
        "exported_namespace, are missing or name the exporter",
        "run dcgm-exporter with --kubernetes, and mount the kubelet's pod-resources folder");
  }
  visit.warn(
      "Labels", "running GPU pods without a series: " + countAndSome(missing),
      "wait a minute for new pods. Time-slicing needs --kubernetes-virtual-gpus, and another "
      "resource name needs --nvidia-resource-names");
}

}  // namespace

void checkSeries(Visit& visit) {
  const auto samples = fetchUtilization(visit);
  if (!samples) return;
  const std::vector<gpu::Reading> readings = gpu::readingsOf(gpu::kUtilization, *samples);
  checkExporter(visit, readings);
  if (!readings.empty()) checkLabels(visit, readings);
}

}  // namespace muster::cli::doctor
