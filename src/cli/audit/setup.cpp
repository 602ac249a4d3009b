#include "cli/audit/setup.h"

#include <fmt/format.h>

#include <cmath>

#include "base/names.h"
#include "base/scan.h"
#include "cli/cluster_commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "insight/audit/activity_query.h"
#include "install/objects.h"
#include "survey/usage.h"

namespace muster::cli {
namespace {

Result<> readDurationFlag(const char* flag, const std::string& text, Duration least,
                          Duration& value) {
  if (text.empty()) return {};
  const auto read = parseDuration(text);
  if (!read || *read < least || *read > std::chrono::days(365)) {
    return Error{fmt::format("{} is {}; give a duration from {} to a year, such as 30m or 48h",
                             flag, quoteExcerpt(text), formatDuration(least))};
  }
  value = *read;
  return {};
}

// The defaults if muster is not installed, or the user may not read its ConfigMap.
api::Settings installedSettings(kube::Session& session, std::vector<std::string>& warnings) {
  const std::string ns = survey::installedNamespace(session);
  if (ns.empty()) return {};
  const auto map = session.fetch({.resource = api::kConfigMaps, .key = {ns, install::kName}});
  if (!map) return {};
  const auto config =
      api::loadConfig(asText(at(*map, "data", install::kConfigFile)), "the ConfigMap muster", ns);
  if (config) return config->settings;
  warnings.push_back("the installed settings are not used: " + config.error().message);
  return {};
}

// A Service's own name resolves only within the cluster, so from outside it takes the proxy.
std::optional<prom::Server> serviceIn(const api::PrometheusSettings& settings,
                                      const kube::ClusterAccess& cluster) {
  std::string_view rest = settings.url;
  const bool tls = takePrefix(rest, "https://");
  takePrefix(rest, "http://");
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  const std::size_t colon = authority.find(':');
  const auto parts = net::splitOn('.', authority.substr(0, colon));
  if (cluster.context.empty() || parts.size() < 3 || parts[2] != "svc") return std::nullopt;
  const std::string_view port = colon != authority.npos ? authority.substr(colon + 1)
                                : tls                   ? "443"
                                                        : "80";
  prom::Server server = prom::serverBehind(
      cluster,
      {std::string(parts[1]), fmt::format("{}:{}:{}", tls ? "https" : "http", parts[0], port)},
      settings);
  const std::string_view path = rest.substr(authority.size(), rest.find('?') - authority.size());
  server.access.server += path.substr(0, path.find_last_not_of('/') + 1);
  return server;
}

api::PrometheusSettings withoutFiles(const api::PrometheusSettings& settings) {
  return {.url = settings.url,
          .method = settings.method,
          .headers = settings.headers,
          .matchLabels = settings.matchLabels,
          .timeout = settings.timeout,
          .maxSampleAge = settings.maxSampleAge};
}

// The files that installed settings name are those of muster's pod, so none is read here.
Result<prom::Server> installedPrometheus(const api::PrometheusSettings& settings,
                                         const kube::ClusterAccess& cluster) {
  if (auto proxied = serviceIn(settings, cluster)) return *std::move(proxied);
  return prom::serverOf(withoutFiles(settings));
}

Result<> choosePrometheus(const AuditArguments& arguments, api::PrometheusSettings settings,
                          AuditSetup& setup) {
  const kube::ClusterAccess& cluster = setup.session->access();
  const bool installed = arguments.configFile.empty();
  const bool flagged = !arguments.prometheusUrl.empty() || !arguments.prometheusService.empty();
  if (flagged && installed) settings = {};
  if (!arguments.prometheusUrl.empty()) settings.url = arguments.prometheusUrl;
  settings.timeout = std::max(settings.timeout, insight::kActivityTimeout);
  setup.prometheusNamed = flagged || !installed;
  if (const std::string& service = arguments.prometheusService; !service.empty()) {
    const auto parts = net::splitOn('/', service);
    if (parts.size() != 2 || !isDnsLabel(parts[0]) || parts[1].empty()) {
      return Error{
          fmt::format("--prometheus-service is {}; give NAMESPACE/[SCHEME:]NAME[:PORT], such as "
                      "monitoring/prometheus:9090",
                      quoteExcerpt(service))};
    }
    setup.prometheus =
        prom::serverBehind(cluster, {std::string(parts[0]), std::string(parts[1])}, settings);
    return {};
  }
  if (settings.url.empty()) return {};
  auto server =
      setup.prometheusNamed ? prom::serverOf(settings) : installedPrometheus(settings, cluster);
  if (!server) return server.error();
  setup.prometheus = *std::move(server);
  return {};
}

// Flags come before settings.
Result<> applyAuditFlags(const AuditArguments& arguments, const api::Settings& settings,
                         AuditSetup& setup) {
  if (!arguments.ns.empty() && !isDnsLabel(arguments.ns)) {
    return Error{fmt::format("{} is not the name of a namespace", quoteExcerpt(arguments.ns))};
  }
  if (std::isnan(arguments.idle.percent + arguments.idle.watts)) {
    return Error{"--idle-percent and --idle-watts take numbers"};
  }
  const api::AuditSettings& audit = settings.audit;
  setup.accelerators = gpu::Accelerators(arguments.accelerators.empty() ? audit.accelerators
                                                                        : arguments.accelerators);
  setup.tolerances = {audit.grace, arguments.idle};
  setup.idleWindow = audit.idleWindow;
  setup.health = settings.gpuHealth;
  auto read = readDurationFlag("--grace", arguments.grace, Duration(0), setup.tolerances.grace);
  if (!read) return read;
  return readDurationFlag("--idle-window", arguments.idleWindow, api::kShortestIdleWindow,
                          setup.idleWindow);
}

}  // namespace

Outcome withAuditSetup(
    const AuditArguments& arguments,
    const std::function<Outcome(const AuditArguments&, const AuditSetup&)>& work) {
  const auto file = readConfig(arguments.configFile);
  if (!file) return badInput(file.error());
  api::Settings settings = file->config.settings;
  AuditSetup setup{.ns = arguments.allNamespaces ? "" : arguments.ns};
  if (const auto applied = applyAuditFlags(arguments, settings, setup); !applied)
    return badInput(applied.error());
  if (!arguments.files.empty()) return work(arguments, setup);

  auto access = kube::loadClusterAccess(arguments.access);
  if (!access) return badInput(access.error());
  if (!arguments.allNamespaces && setup.ns.empty()) setup.ns = access->ns;
  setup.session = std::make_unique<kube::Session>(*std::move(access));
  if (const auto reachable = checkReachable(*setup.session); !reachable)
    return failed(reachable.error());
  if (arguments.configFile.empty()) settings = installedSettings(*setup.session, setup.warnings);
  auto settled = applyAuditFlags(arguments, settings, setup);
  if (settled) settled = choosePrometheus(arguments, settings.prometheus, setup);
  return settled ? work(arguments, setup) : badInput(settled.error());
}

Result<AuditSetup> anonymousAuditSetup(const AuditArguments& arguments) {
  const auto file = readConfig(arguments.configFile);
  if (!file) return file.error();
  const auto own = kube::loadClusterAccess(arguments.access);
  if (!own) return own.error();
  if (!own->server.starts_with("https://"))
    return Error{fmt::format("{} is not HTTPS, so no viewer's token may go there", own->server)};
  kube::ClusterAccess access{.server = own->server,
                             .context = own->context,
                             .connection = own->connection,
                             .caFile = own->caFile};
  access.connection.clientCertificate = {};
  AuditSetup setup{.session = std::make_unique<kube::Session>(std::move(access))};
  const api::Settings& settings = file->config.settings;
  auto settled = applyAuditFlags(arguments, settings, setup);
  if (settled) settled = choosePrometheus(arguments, withoutFiles(settings.prometheus), setup);
  if (!settled) return settled.error();
  return setup;
}

void printWarnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    fmt::print(stderr, "Warning: {}\n", printable(warning));
}

}  // namespace muster::cli
