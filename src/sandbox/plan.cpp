#include "sandbox/plan.h"

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/json.h"
#include "install/config_edit.h"
#include "net/file.h"
#include "sandbox/credentials.h"
#include "sandbox/monitoring.h"
#include "sandbox/programs.h"

namespace muster::sandbox {
namespace {

using Words = std::vector<std::string>;

// Sockets in the private folder, where components run, keep other users of the machine out.
constexpr const char* kEtcdClients = "unix://etcd-clients:0";
constexpr const char* kEtcdPeers = "unix://etcd-peers:0";

constexpr const char* kAuditPolicy = R"(apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  resources: [{group: coordination.k8s.io}]
- level: Metadata
  userGroups: ["system:serviceaccounts"]
  verbs: [create, update, patch, delete]
)";

// Commands name files relative to the folder's state.
class Planner {
 public:
  Planner(const Folder& folder, const Options& options, std::vector<int> ports)
      : folder_(folder), options_(options), ports_(std::move(ports)) {}

  static int portsNeeded(const Options& options) { return 6 + options.replicas; }

  Plan plan() {
    plan_.fingerprint = fingerprintOf(options_);
    addEtcd();
    addApiServer();
    if (!options_.apiOnly) addNodeComponents();
    if (options_.prometheus) addMonitoring();
    addMuster();
    return plan_;
  }

 private:
  int takePort() { return ports_.at(portsTaken_++); }

  void add(Component component, std::string_view program, const Words& arguments) {
    component.command = {folder_.bin() / program};
    component.command.insert(component.command.end(), arguments.begin(), arguments.end());
    plan_.components.push_back(std::move(component));
  }

  int addKubernetes(const std::string& name, const char* healthPath, int stage, Words flags) {
    const int port = takePort();
    flags.insert(flags.end(),
                 {"--bind-address=127.0.0.1", fmt::format("--secure-port={}", port),
                  "--tls-cert-file=serving.crt", "--tls-private-key-file=serving.key"});
    if (!options_.featureGates.empty()) flags.push_back("--feature-gates=" + options_.featureGates);
    add({.name = name, .port = port, .healthPath = healthPath, .stage = stage}, name, flags);
    return port;
  }

  void addEtcd() {
    add({.name = "etcd"}, "etcd",
        {"--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap",
         fmt::format("--listen-client-urls={}", kEtcdClients),
         fmt::format("--advertise-client-urls={}", kEtcdClients),
         fmt::format("--listen-peer-urls={}", kEtcdPeers),
         fmt::format("--initial-advertise-peer-urls={}", kEtcdPeers),
         fmt::format("--initial-cluster=default={}", kEtcdPeers)});
  }

  void addApiServer() {
    Words flags = {
        fmt::format("--etcd-servers={}", kEtcdClients), "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
        "--authorization-mode=RBAC", "--client-ca-file=ca.crt", "--allow-privileged",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=service-accounts.pub",
        "--service-account-signing-key-file=service-accounts.key",
        "--requestheader-client-ca-file=front-proxy-ca.crt",
        fmt::format("--requestheader-allowed-names={}", kFrontProxyClient),
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        fmt::format("--proxy-client-cert-file={}.crt", kFrontProxyClient),
        fmt::format("--proxy-client-key-file={}.key", kFrontProxyClient),
        // Open watches would otherwise hold up a restart for a minute.
        "--shutdown-send-retry-after",
        // With etcd 3.4.16, this feature breaks every watch that names no resourceVersion.
        "--feature-gates=WatchList=false"};
    // Without the controller manager, nothing makes the account that this plugin asks of a pod.
    if (options_.apiOnly) flags.emplace_back("--disable-admission-plugins=ServiceAccount");
    if (options_.auditLog) {
      flags.emplace_back("--audit-policy-file=audit-policy.yaml");
      flags.push_back("--audit-log-path=" + folder_.log("audit").string());
    }
    const int port = addKubernetes("kube-apiserver", "/readyz", 0, std::move(flags));
    plan_.server = fmt::format("https://127.0.0.1:{}", port);
  }

  void addNodeComponents() {
    const auto controller = [&](const std::string& name, Words flags) {
      flags.insert(flags.end(),
                   {fmt::format("--kubeconfig={}.kubeconfig", name), "--leader-elect=false",
                    "--kube-api-qps=500", "--kube-api-burst=1000"});
      addKubernetes(name, "/healthz", 1, std::move(flags));
    };
    // The nodes send no heartbeats, so the node life cycle controller would declare them dead.
    controller(
        "kube-controller-manager",
        {"--controllers=*,-node-lifecycle-controller", "--root-ca-file=ca.crt",
         "--service-account-private-key-file=service-accounts.key",
         "--flex-volume-plugin-dir=volume-plugins", "--horizontal-pod-autoscaler-sync-period=2s"});
    controller("kube-scheduler", {});
    add({.name = "kubelets", .stage = 1}, "muster",
        {"sandbox", "kubelets", "--kubeconfig=kubelets.kubeconfig"});
    if (!options_.machines) return;
    add({.name = "machines", .stage = 1}, "muster",
        {"sandbox", "machines", "--kubeconfig=kubelets.kubeconfig"});
  }

  void addMonitoring() {
    plan_.exporterPort = takePort();
    add({.name = "dcgm-exporter", .port = plan_.exporterPort, .healthPath = "/readyz", .stage = 1},
        "muster",
        {"sandbox", "exporter", "--kubeconfig=kubelets.kubeconfig",
         std::to_string(plan_.exporterPort)});
    plan_.prometheusPort = takePort();
    add({.name = "prometheus",
         .port = plan_.prometheusPort,
         .healthPath = "/-/ready",
         .plain = true},
        "prometheus",
        {"--config.file=prometheus.yaml", "--storage.tsdb.path=prometheus",
         "--storage.tsdb.retention.time=1d",
         fmt::format("--web.listen-address=127.0.0.1:{}", plan_.prometheusPort)});
  }

  void addMuster() {
    Words backends;
    for (int replica = 0; replica < options_.replicas; ++replica) {
      const int port = plan_.webhookPort = takePort();
      backends.push_back(std::to_string(port));
      add({.name = replica == 0 ? "muster" : fmt::format("muster-{}", replica + 1),
           .port = port,
           .healthPath = "/readyz",
           .stage = kMusterStage},
          "muster",
          {"run", "--kubeconfig", folder_.state("muster.kubeconfig"), "--config", folder_.config(),
           "--listen", fmt::format("127.0.0.1:{}", port)});
    }
    if (options_.replicas < 2) return;
    const int port = plan_.webhookPort = takePort();
    backends.insert(backends.begin(), {"sandbox", "forward", std::to_string(port)});
    add({.name = "service", .port = port, .healthPath = "/readyz", .stage = kMusterStage}, "muster",
        backends);
  }

  const Folder& folder_;
  const Options& options_;
  std::vector<int> ports_;
  std::size_t portsTaken_ = 0;
  Plan plan_;
};

Result<> linkPrograms(const Folder& folder, const Options& options) {
  std::error_code failure;
  const auto self = std::filesystem::read_symlink("/proc/self/exe", failure);
  for (const char* name : {"muster", "kubectl-muster"}) {
    if (!failure) std::filesystem::create_symlink(self, folder.bin() / name, failure);
  }
  Words names = {"etcd", "kube-apiserver", "kubectl"};
  if (!options.apiOnly) names.insert(names.end(), {"kube-controller-manager", "kube-scheduler"});
  if (options.prometheus) names.emplace_back("prometheus");
  for (const std::string& name : names) {
    const auto program = findProgram(name);
    if (!program) return program.error();
    if (!failure) std::filesystem::create_symlink(*program, folder.bin() / name, failure);
  }
  if (!failure) return {};
  return Error{fmt::format("cannot link into {}: {}", folder.bin().string(), failure.message())};
}

Result<> writeConfigurations(const Folder& folder, const Options& options, const Plan& plan) {
  if (!options.prometheus) return net::writeFile(folder.config(), options.config);
  const auto config =
      install::withSetting(options.config, "prometheus", "url",
                           fmt::format("http://127.0.0.1:{}", plan.prometheusPort), false);
  if (!config) return config.error();
  if (auto written = net::writeFile(folder.config(), *config); !written) return written;
  std::vector<int> replicas;
  for (const Component& component : plan.components) {
    if (component.name.starts_with("muster")) replicas.push_back(component.port);
  }
  return net::writeFile(
      folder.state("prometheus.yaml"),
      prometheusConfig(plan.exporterPort, replicas, options.nodes * options.gpusPerNode));
}

int asNumber(const Json& json) {
  return static_cast<int>(asInteger(json).value_or(0));
}

}  // namespace

std::string fingerprintOf(const Options& options) {
  const std::string nodes =
      fmt::format("{}/{}/{}", options.nodes, options.nodesPerRack, options.racksPerBlock);
  const std::string workers = options.workers > 0 ? fmt::format("+{}", options.workers) : "";
  return sha256Hex(fmt::format("{} {} {} {} {} {} {} {} {}", nodes + workers, options.gpusPerNode,
                               options.replicas, options.apiOnly, options.auditLog,
                               options.machines, options.prometheus, options.featureGates,
                               options.config));
}

Result<Plan> makePlan(const Folder& folder, const Options& options,
                      std::vector<Descriptor>& ports) {
  if (auto linked = linkPrograms(folder, options); !linked) return linked.error();
  auto written = net::writeFile(folder.state("audit-policy.yaml"), kAuditPolicy);
  if (!written) return written.error();

  std::vector<int> numbers;
  for (int i = 0; i < Planner::portsNeeded(options); ++i) {
    auto port = reservePort();
    if (!port) return port.error();
    numbers.push_back(port->number);
    ports.push_back(std::move(port->socket));
  }
  Plan plan = Planner(folder, options, std::move(numbers)).plan();
  written = writeConfigurations(folder, options, plan);
  if (!written) return written.error();
  return plan;
}

Result<> writePlan(const Folder& folder, const Plan& plan) {
  JsonArray components;
  for (const Component& each : plan.components) {
    components.emplace_back(
        JsonObject{{"name", each.name},
                   {"command", JsonArray(each.command.begin(), each.command.end())},
                   {"port", each.port},
                   {"healthPath", each.healthPath},
                   {"plain", each.plain},
                   {"stage", each.stage}});
  }
  return net::writeFile(folder.state("plan.json"),
                        serialize(JsonObject{{"fingerprint", plan.fingerprint},
                                             {"server", plan.server},
                                             {"webhookPort", plan.webhookPort},
                                             {"components", std::move(components)}}));
}

Result<Plan> readPlan(const Folder& folder) {
  const auto text = net::readFile(folder.state("plan.json"));
  if (!text) return text.error();
  const auto json = parseJson(*text);
  if (!json) return json.error();
  Plan plan{.fingerprint = std::string(asText(at(*json, "fingerprint"))),
            .server = std::string(asText(at(*json, "server"))),
            .webhookPort = asNumber(at(*json, "webhookPort"))};
  for (const Json& each : items(at(*json, "components"))) {
    Component component{.name = std::string(asText(at(each, "name"))),
                        .port = asNumber(at(each, "port")),
                        .healthPath = std::string(asText(at(each, "healthPath"))),
                        .plain = isTrue(at(each, "plain")),
                        .stage = asNumber(at(each, "stage"))};
    for (const Json& word : items(at(each, "command")))
      component.command.emplace_back(asText(word));
    plan.components.push_back(std::move(component));
  }
  return plan;
}

}  // namespace muster::sandbox
