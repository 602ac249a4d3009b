#include "cli/cluster_commands.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "cli/inputs.h"
#include "cli/replica.h"
#include "cli/shadow/shadow.h"
#include "install/adopted_config.h"
#include "install/config_edit.h"
#include "net/log.h"

namespace muster::cli {
namespace {

Result<> checkInstalled(const kube::ClusterAccess& access, const api::Config& config) {
  kube::Session session(access);
  if (auto reachable = checkReachable(session); !reachable) return reachable;
  if (config.settings.metricsApi.standalone) return {};
  if (session.get("/apis/" + api::kWorkloads.apiVersion()).code != 404) return {};
  return Error{fmt::format("muster is not installed in the cluster at {}; run `muster install`",
                           access.server)};
}

// Containers often start with a soft limit of 1024, and API servers open a connection for each
// webhook call in flight. Running out would also cut muster off from its Lease.
void allowManyConnections() {
  constexpr rlim_t kWanted = 8192;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kWanted) return;
  limit.rlim_cur = std::min(kWanted, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

Outcome shadowCommand(const ClusterArguments& arguments) {
  const auto patience = parseDuration(arguments.patience);
  if (!patience || *patience < std::chrono::seconds(1) || *patience > std::chrono::days(1)) {
    return badInput({"--patience takes a duration from 1s to 24h, such as 30s"});
  }
  const auto file = readConfig(arguments.configFile);
  if (!file) return badInput(file.error());
  return withSession(arguments.access, [&](kube::Session& session) -> Result<> {
    install::Installer installer(session, printProgress);
    const auto options =
        install::withAdoptedConfig(installer, {.config = file->config, .configText = file->text});
    if (!options) return Error{options.error().message + "; or give Kueue's file with --config"};
    if (!options->adoptedFrom.empty()) log::info("using the ConfigMap {}", options->adoptedFrom);
    if (options->configText.empty()) {
      log::warning("Kueue's ConfigMap is not to be found, so the defaults hold; see --config");
    }
    for (const std::string& line : options->config.unsupported) log::warning("{}", line);
    return shadow::runShadow(session.access(), options->config,
                             {*patience, arguments.output == "json"});
  });
}

log::Level logLevelNamed(std::string_view name) {
  if (name == "debug") return log::Level::Debug;
  if (name == "warning") return log::Level::Warning;
  return name == "error" ? log::Level::Error : log::Level::Info;
}

}  // namespace

Outcome withSession(const kube::AccessOptions& options,
                    const std::function<Result<>(kube::Session&)>& work) {
  auto access = kube::loadClusterAccess(options);
  if (!access) return badInput(access.error());
  kube::Session session(*std::move(access));
  const auto reachable = checkReachable(session);
  return outcomeOf(reachable ? work(session) : reachable);
}

void printProgress(std::string_view line) {
  fmt::print(stderr, "{}\n", line);
}

Result<> checkReachable(kube::Session& session) {
  const kube::Reply reply = session.get("/api", std::chrono::seconds(15));
  if (reply.ok()) return {};
  return Error{fmt::format("cannot use the API server at {}: {}", session.access().server,
                           kube::describe(reply))};
}

Outcome installCommand(const ClusterArguments& arguments) {
  const auto file = readConfig(arguments.configFile);
  if (!file) return badInput(file.error());
  install::Options options{
      .config = file->config, .configText = file->text, .image = arguments.image};
  options.replaceApiServices = arguments.replaceApiServices;
  options.managerStopped = arguments.managerStopped;
  if (arguments.helmHook == "before") options.helmHook = install::HelmHook::Before;
  if (arguments.helmHook == "after") options.helmHook = install::HelmHook::After;
  if (!file->rulesPath.empty()) {
    const auto text =
        install::withSetting(file->text, "metricsApi", "rulesFile", install::kRulesFile, true);
    if (!text) return badInput(text.error());
    options.configText = *text;
    options.rulesText = file->rulesText;
  }
  if (!arguments.advertise.empty()) {
    const auto address = install::parseAdvertisedAddress(arguments.advertise);
    if (!address) return badInput(address.error());
    options.advertise = *address;
  }
  for (const std::string& line : options.config.unsupported) printProgress("Warning: " + line);
  if (arguments.dryRun) {
    fmt::print("{}", install::renderManifests(options));
    return {};
  }
  return withSession(arguments.access, [&](kube::Session& session) {
    return install::install(session, options, printProgress);
  });
}

Outcome uninstallCommand(const ClusterArguments& arguments) {
  if (const auto valid = install::checkOptions(arguments.uninstall); !valid) {
    return badInput(valid.error());
  }
  return withSession(arguments.access, [&](kube::Session& session) {
    return install::uninstall(session, arguments.uninstall, printProgress);
  });
}

Outcome runCommand(const ClusterArguments& arguments) {
  log::setLevel(logLevelNamed(arguments.logLevel));
  if (arguments.shadow) return shadowCommand(arguments);
  allowManyConnections();
  auto access = kube::loadClusterAccess(arguments.access);
  if (access) access->followedKubeconfig = arguments.access.kubeconfig;
  const bool inPod = access && access->context.empty();
  const auto file = readConfig(arguments.configFile, inPod ? access->ns : "");
  if (!file) return badInput(file.error());
  const api::WebhookConfig& webhook = file->config.webhook;
  const auto address = arguments.listen.empty()
                           ? Address{webhook.host, static_cast<std::uint16_t>(webhook.port)}
                           : parseAddress("--listen", arguments.listen);
  if (!address) return badInput(address.error());
  MetricsInputs metrics{file->ruleSet};
  if (const api::PrometheusSettings& given = file->config.settings.prometheus; !given.url.empty()) {
    auto server = prom::serverOf(given);
    if (!server) return badInput(server.error());
    metrics.prometheus = *std::move(server);
  }
  if (!access) return badInput(access.error());

  for (const std::string& line : file->config.unsupported) log::warning("{}", line);
  const auto installed = checkInstalled(*access, file->config);
  return outcomeOf(installed ? runReplica(*access, file->config, *address, std::move(metrics))
                             : installed);
}

void declareInstall(Command& root) {
  Command& command = root.command("install", "Install or upgrade muster, or take over from Kueue");
  ClusterArguments& arguments = command.runs(installCommand);
  addAccess(command, arguments.access);
  addConfig(command, arguments.configFile);
  command.option("--image", &arguments.image,
                 std::string("The Deployment's image. Default: the installed one, or else ") +
                     install::kDefaultImage);
  command
      .option("--advertise", &arguments.advertise,
              "Make no Deployment, and have the API server reach `muster run` here")
      .type("HOST:PORT")
      .excludes("--image");
  command.option("--replace-api-services", &arguments.replaceApiServices,
                 "Take the metrics APIs from the server that has them");
  command.option("--manager-stopped", &arguments.managerStopped,
                 "The operator or extension that installed Kueue no longer puts it back");
  command.option("--helm-hook", &arguments.helmHook, "").oneOf({"before", "after"});
  command.option("--dry-run", &arguments.dryRun, "Only print the manifests");
  command.example("See what would be applied", "install --dry-run");
  command.example("Install with your own settings", "install --config settings.yaml");
}

void declareUninstall(Command& root) {
  Command& command = root.command("uninstall", "Remove muster");
  ClusterArguments& arguments = command.runs(uninstallCommand);
  install::UninstallOptions& options = arguments.uninstall;
  addAccess(command, arguments.access);
  command.option("--release", &options.release, "Start the jobs that wait");
  command.option("--handover", &options.handover, "Leave the jobs that wait for Kueue");
  command.option("--purge", &options.purge, "Also delete the CRDs and their objects");
  command.option("--helm-hook", &options.helmHook, "");
  command.example("Go back to Kueue", "uninstall --handover");
}

void declareRun(Command& root) {
  Command& command = root.command("run", "Run the control plane");
  ClusterArguments& arguments = command.runs(runCommand);
  addAccess(command, arguments.access);
  addConfig(command, arguments.configFile);
  command
      .option("--listen", &arguments.listen,
              "Where to serve TLS (default: the configuration's `webhook`, else :9443)")
      .type("HOST:PORT");
  command.option("--log-level", &arguments.logLevel, "The least severe lines to log")
      .oneOf({"debug", "info", "warning", "error"})
      .showDefault();
  command
      .option("--shadow", &arguments.shadow,
              "Only read, beside a live Kueue, and print where the two differ")
      .excludes("--listen");
  command
      .option("--patience", &arguments.patience,
              "How long Kueue may take over a decision before it counts as a difference")
      .type("DURATION")
      .showDefault()
      .needs("--shadow");
  command.option("-o,--output", &arguments.output, "Output format of the differences")
      .oneOf({"table", "json"})
      .needs("--shadow");
  command.example("Run outside the cluster, after `install --advertise`", "run --listen :9443");
  command.example("Compare with a live Kueue, and change nothing", "run --shadow");
}

}  // namespace muster::cli
