#include "sandbox/monitoring.h"

#include <fmt/core.h>

#include "kube/cache.h"
#include "kube/http_api_server.h"
#include "net/file.h"
#include "net/tls_server.h"
#include "sandbox/gpus.h"
#include "sandbox/nodes.h"
#include "sandbox/whole_object.h"

namespace muster::sandbox {
namespace {

// The first job is set up as dcgm-exporter's chart does it: the target's labels name the exporter,
// and Prometheus renames the workload's to exported_pod and so on.
constexpr const char* kPrometheusConfig = R"(global:
  scrape_interval: {0}s
  evaluation_interval: {0}s
rule_files: [../alerts/*.yaml]
scrape_configs:
- job_name: nvidia-dcgm-exporter
  scheme: https
  tls_config: {{ca_file: ca.crt}}
  static_configs:
  - targets: ["127.0.0.1:{1}"]
    labels: {{namespace: gpu-operator, pod: nvidia-dcgm-exporter-0, container: exporter}}
- job_name: series-file
  scheme: https
  tls_config: {{ca_file: ca.crt}}
  metrics_path: /file
  honor_labels: true
  static_configs:
  - targets: ["127.0.0.1:{1}"]
# muster makes its own certificate, after this has started.
- job_name: muster
  scheme: https
  scrape_interval: {3}s
  tls_config: {{cert_file: prometheus.crt, key_file: prometheus.key, insecure_skip_verify: true}}
  honor_labels: true
  static_configs:
  - targets: [{2}]
)";

class Exporter {
 public:
  Exporter(net::Scheduler& scheduler, kube::ApiServer& server)
      : nodes_(scheduler, server, api::kNodes, readWhole),
        namespaces_(scheduler, server, api::kNamespaces, readWhole),
        pods_(scheduler, server, api::kPods, readWhole, {.fieldSelector = "spec.nodeName!="}) {
    for (auto* cache : {&nodes_, &namespaces_, &pods_}) cache->start();
  }

  net::ServerResponse answer(std::string_view path) {
    constexpr const char* kText = "text/plain; version=0.0.4";
    if (path == "/file") {
      const auto text = net::readFile("../series.prom", std::size_t{256} << 20);
      return {200, kText, text ? *text : ""};
    }
    if (!nodes_.synced() || !namespaces_.synced() || !pods_.synced()) return {503, kText};
    return {200, kText, path == "/metrics" ? series() : ""};
  }

 private:
  std::string series() {
    std::map<std::string_view, std::vector<NodeGpus::Tenant>> tenants;
    pods_.forEach([&](const WholeObject& pod) {
      const auto ns = namespaces_.find({.name = pod.meta.key.ns});
      tenants[asText(at(pod.json, "spec", "nodeName"))].push_back(
          {&pod.json, ns ? &ns->json : nullptr});
    });
    std::erase_if(gpus_, [&](const auto& entry) { return !nodes_.find({.name = entry.first}); });
    std::string text;
    nodes_.forEach([&](const WholeObject& node) {
      const std::string& name = node.meta.key.name;
      if (!isDead(node.json)) text += gpus_[name].series(node.json, tenants[name]);
    });
    return text;
  }

  kube::Cache<WholeObject> nodes_;
  kube::Cache<WholeObject> namespaces_;
  kube::Cache<WholeObject> pods_;
  std::map<std::string, NodeGpus> gpus_;
};

}  // namespace

std::string prometheusConfig(int exporterPort, const std::vector<int>& musterPorts, int gpus) {
  constexpr int kGpusPerSecond = 1000;
  std::string replicas;
  for (const int port : musterPorts)
    replicas += fmt::format("{}\"127.0.0.1:{}\"", replicas.empty() ? "" : ", ", port);
  const int seconds = 1 + gpus / kGpusPerSecond;
  return fmt::format(kPrometheusConfig, seconds, exporterPort, replicas, 3 * seconds);
}

Result<> runExporter(kube::ClusterAccess access, int port) {
  const auto certificate = net::readFile("serving.crt");
  const auto key = net::readFile("serving.key");
  if (!certificate || !key) return (certificate ? key : certificate).error();
  net::EventLoop loop;
  kube::HttpApiServer server(loop, std::move(access));
  Exporter exporter(loop, server);
  const auto listening = net::TlsServer::listen(
      loop, {.port = static_cast<std::uint16_t>(port), .certificate = {*certificate, *key}},
      [&](const net::ServerRequest& request, const net::Respond& respond) {
        respond(exporter.answer(request.path));
      });
  if (!listening) return listening.error();
  loop.run();
  return {};
}

}  // namespace muster::sandbox
