// The command line. CLI11 is slow to compile, so it stays in this file.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <functional>
#include <map>

#include "cli/adopt/adopt.h"
#include "cli/audit/commands.h"
#include "cli/cluster_commands.h"
#include "cli/doctor/doctor.h"
#include "cli/output.h"
#include "cli/sandbox_commands.h"

namespace muster::cli {
namespace {

class CommandLine {
 public:
  explicit CommandLine(const std::string& program)
      : root_("The GPU batch control plane for Kubernetes", program) {
    root_.require_subcommand(0, 1);
    root_.set_version_flag("--version", "muster " MUSTER_VERSION, "Print the version");
    defineInstall();
    defineUninstall();
    defineRun();
    defineDoctor();
    defineAdopt();
    defineAudit();
    defineReclaim();
    defineSandbox();
    defineVersion();
  }

  Outcome run(int argc, char** argv) {
    try {
      root_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      root_.exit(request);
      return {};
    } catch (const CLI::ParseError& error) {
      return badInput({fmt::format("{}\nSee `{} --help`", error.what(), chosen().second)});
    }
    const auto [command, words] = chosen();
    if (const auto found = actions_.find(command); found != actions_.end()) return found->second();
    return badInput({"a command is missing\n\n" + root_.help()});
  }

 private:
  // The innermost command on the line, and the words that lead to it.
  std::pair<const CLI::App*, std::string> chosen() const {
    const CLI::App* command = &root_;
    std::string words = root_.get_name();
    while (!command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
      words += " " + command->get_name();
    }
    return {command, words};
  }

  // A command without a description is left out of the help.
  CLI::App& add(CLI::App& parent, const char* name, const std::string& description,
                std::function<Outcome()> action) {
    CLI::App* command = parent.add_subcommand(name, description);
    if (description.empty()) command->group("");
    actions_[command] = std::move(action);
    return *command;
  }

  static void addOutput(CLI::App& command, std::string& output) {
    command.add_option("-o,--output", output, "Output format")
        ->check(CLI::IsMember({"table", "wide", "json", "yaml"}));
  }

  static void addConfig(CLI::App& command, std::string& file) {
    command.add_option("--config", file, "Kueue's Configuration, muster's Settings, or both")
        ->type_name("FILE");
  }

  static void addAccess(CLI::App& command, kube::AccessOptions& access) {
    command.add_option("--kubeconfig", access.kubeconfig, "As for kubectl")->type_name("FILE");
    command.add_option("--context", access.context, "As for kubectl");
  }

  CLI::App& addForCluster(const char* name, const char* description,
                          Outcome (*body)(const ClusterArguments&)) {
    CLI::App& command = add(root_, name, description, [this, body] { return body(cluster_); });
    addAccess(command, cluster_.access);
    return command;
  }

  void defineInstall() {
    CLI::App& command = addForCluster(
        "install", "Install or upgrade muster, or take over from Kueue", installCommand);
    addConfig(command, cluster_.configFile);
    auto* image = command.add_option("--image", cluster_.image, "The Deployment's image")
                      ->capture_default_str();
    command
        .add_option("--advertise", cluster_.advertise,
                    "Make no Deployment, and have the API server reach `muster run` here")
        ->type_name("HOST:PORT")
        ->excludes(image);
    command.add_flag("--replace-api-services", cluster_.replaceApiServices,
                     "Take the metrics APIs from the server that has them");
    command.add_flag("--manager-stopped", cluster_.managerStopped,
                     "The operator or extension that installed Kueue no longer puts it back");
    command.add_option("--helm-hook", cluster_.helmHook)
        ->check(CLI::IsMember({"before", "after"}))
        ->group("");
    command.add_flag("--dry-run", cluster_.dryRun, "Only print the manifests");
  }

  void defineUninstall() {
    CLI::App& command = addForCluster("uninstall", "Remove muster", uninstallCommand);
    install::UninstallOptions& options = cluster_.uninstall;
    command.add_flag("--release", options.release, "Start the jobs that wait");
    command.add_flag("--handover", options.handover, "Leave the jobs that wait for Kueue");
    command.add_flag("--purge", options.purge, "Also delete the CRDs and their objects");
    command.add_flag("--helm-hook", options.helmHook)->group("");
  }

  void defineRun() {
    CLI::App& command = addForCluster("run", "Run the control plane", runCommand);
    addConfig(command, cluster_.configFile);
    command
        .add_option("--listen", cluster_.listen,
                    "Where to serve TLS (default: the configuration's `webhook`, else :9443)")
        ->type_name("HOST:PORT");
    command.add_option("--log-level", cluster_.logLevel, "The least severe lines to log")
        ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
        ->capture_default_str();
    auto* shadow = command
                       .add_flag("--shadow", cluster_.shadow,
                                 "Only read, beside a live Kueue, and print where the two differ")
                       ->excludes("--listen");
    command
        .add_option("--patience", cluster_.patience,
                    "How long Kueue may take over a decision before it counts as a difference")
        ->type_name("DURATION")
        ->capture_default_str()
        ->needs(shadow);
    command.add_option("-o,--output", cluster_.output, "Output format of the differences")
        ->check(CLI::IsMember({"table", "json"}))
        ->needs(shadow);
  }

  void defineAdopt() {
    CLI::App& command = add(root_, "adopt", "Bring running jobs and pods under quota, in place",
                            [this] { return adoptCommand(adopt_); });
    addAccess(command, adopt_.access);
    command.add_option("names", adopt_.names, "As KIND/NAME (default: all)");
    command.add_option("-n,--namespace", adopt_.ns, "As for kubectl")->type_name("NAME");
    command.add_flag("-A,--all-namespaces", adopt_.allNamespaces, "As for kubectl");
    command.add_option("-l,--selector", adopt_.selector, "As for kubectl");
    command.add_option("--queue", adopt_.queue, "The LocalQueue to join, in each namespace")
        ->type_name("NAME")
        ->capture_default_str();
    command.add_flag("--over-quota", adopt_.overQuota, "Also charge what does not fit");
    command.add_flag("--yes", adopt_.yes, "Carry out the plan, which is otherwise only shown");
    addOutput(command, adopt_.output);
  }

  void defineDoctor() {
    CLI::App& command =
        add(root_, "doctor", "Check the installation, each HPA, or a switch from Kueue",
            [this] { return doctorCommand(doctor_); });
    command.add_option("--kubeconfig", doctor_.access.kubeconfig, "As for kubectl")
        ->type_name("FILE");
    command.add_option("--context", doctor_.access.context, "As for kubectl");
    command.add_option("-n,--namespace", doctor_.ns, "Check only this namespace's pods and HPAs");
    command
        .add_option("--prometheus-url", doctor_.prometheusUrl,
                    "Where Prometheus is, seen from here")
        ->type_name("URL");
    command
        .add_option("--config", doctor_.configFile,
                    "Show what this configuration would stop or not support")
        ->type_name("FILE");
    addOutput(command, doctor_.output);
  }

  CLI::App& addForAudit(const char* name, const char* description,
                        Outcome (*body)(const AuditArguments&)) {
    CLI::App& command = add(root_, name, description, [this, body] { return body(audit_); });
    const auto option = [&](const char* flag, auto& value, const char* type, const char* about) {
      return command.add_option(flag, value, about)->type_name(type);
    };
    addAccess(command, audit_.access);
    option("-n,--namespace", audit_.ns, "NAME", "As for kubectl");
    command.add_flag("-A,--all-namespaces", audit_.allNamespaces, "As for kubectl");
    option("--config", audit_.configFile, "FILE", "Settings to use instead of the installed ones");
    option("--grace", audit_.grace, "DURATION",
           "How long starting or stopping may take (default: 5m)");
    option("--accelerator", audit_.accelerators, "PATTERN",
           "Resource names to count; `default` stands for the built-in ones")
        ->delimiter(',')
        ->allow_extra_args(false);
    auto* url = option("--prometheus-url", audit_.prometheusUrl, "URL", "Where GPU metrics are");
    option("--prometheus-service", audit_.prometheusService, "NAMESPACE/NAME:PORT",
           "The same, through the API server's proxy")
        ->excludes(url);
    option("--idle-window", audit_.idleWindow, "DURATION",
           "How long GPUs must have been unused (default: 30m)");
    option("--idle-percent", audit_.idle.percent, "NUMBER",
           "An idle GPU stays below this activity (default: 1)")
        ->check(CLI::Range(0.001, 100.0).description(""));
    option("--idle-watts", audit_.idle.watts, "NUMBER", "And below this power (default: 100)")
        ->check(CLI::Range(1.0, 10000.0).description(""));
    return command;
  }

  void defineAudit() {
    CLI::App& command =
        addForAudit("audit", "Show who holds GPUs, and who wastes them", auditCommand);
    command.add_option("-o,--output", audit_.output, "Output format")
        ->check(CLI::IsMember({"table", "wide", "json", "yaml", "csv"}));
    auto* files =
        command
            .add_option("-f,--filename", audit_.files,
                        "Read saved output of `kubectl get -o json` or `-o yaml`; - is stdin")
            ->type_name("FILE")
            ->excludes("--prometheus-url", "--prometheus-service");
    command
        .add_option("--as-of", audit_.asOf,
                    "When the files were saved, in RFC 3339 (default: their own time)")
        ->type_name("TIME")
        ->needs(files);
    command.add_flag("--strict", audit_.strict, "Exit with 3 if any Workload wastes quota");
    const auto view = [&](const char* flag, View chosen, const char* about) {
      command.add_flag_callback(
                 flag, [this, chosen] { audit_.views.insert(chosen); }, about)
          ->group("Show only");
    };
    view("--workloads", View::Workloads, "Every Workload that asks for GPUs");
    view("--strays", View::Strays, "Those that hold quota with no running pod");
    view("--evicted", View::Evicted, "Those that are evicted and still hold quota");
    view("--idle", View::Idle, "Those that leave their GPUs unused");
    view("--waiting", View::Waiting, "Those that wait, why and since when");
    view("--unqueued", View::Unqueued, "GPU pods outside any queue");
    view("--queues", View::Queues, "Use by LocalQueue, beside the ClusterQueue's quota");
    view("--nodes", View::Nodes, "Nodes that have lost GPUs");
    view("--totals", View::Totals, "Totals by resource");
  }

  void defineReclaim() {
    CLI::App& command =
        addForAudit("reclaim", "Free the quota that an audit finds wasted", reclaimCommand);
    addOutput(command, audit_.output);
    command.add_option("names", audit_.names,
                       "Workloads, or their owners as KIND/NAME (default: all)");
    command.add_flag("--yes", audit_.yes, "Carry out the plan, which is otherwise only shown");
    command.add_flag("--idle", audit_.reclaim.idle,
                     "Include idle Workloads, whose pods are stopped");
    command.add_flag("--force", audit_.reclaim.force, "Delete pods that are stuck on a dead node");
  }

  void defineSandbox() {
    CLI::App& parent = *root_.add_subcommand("sandbox", "Run a local cluster with simulated GPUs");
    parent.require_subcommand(0, 1);
    const auto command = [&](const char* name, const char* about, SandboxCommand body) -> auto& {
      CLI::App& made = add(parent, name, about, [this, body] { return inSandbox(body, sandbox_); });
      auto* byName = made.add_option("--name", sandbox_.name,
                                     "Which sandbox (default: $MUSTER_SANDBOX, else \"default\")");
      made.add_option("--dir", sandbox_.dir, "The sandbox's folder")->excludes(byName);
      return made;
    };
    defineSandboxOptions(command("up", "Start Kubernetes, simulated nodes and muster", sandboxUp));
    command("down", "End every process and delete the cluster", sandboxDown);
    addOutput(command("status", "Show the components", sandboxStatus), sandbox_.output);
    command("env", "Print shell lines that point kubectl at the sandbox", sandboxEnv);
    for (CLI::App* each : {&command("start", "Start a stopped component", sandboxStart),
                           &command("stop", "Stop a component", sandboxStop),
                           &command("restart", "Stop a component and start it", sandboxRestart)}) {
      each->add_option("component", sandbox_.component, "As `status` names it")->required();
    }

    command("supervise", "", sandboxSupervise);
    add(parent, "kubelets", "", [this] { return sandboxKubelets(sandbox_); })
        .add_option("--kubeconfig", sandbox_.kubeconfig)
        ->required();
    add(parent, "machines", "", [this] { return sandboxMachines(sandbox_); })
        .add_option("--kubeconfig", sandbox_.kubeconfig)
        ->required();
    CLI::App& exporter = add(parent, "exporter", "", [this] { return sandboxExporter(sandbox_); });
    exporter.add_option("--kubeconfig", sandbox_.kubeconfig)->required();
    exporter.add_option("port", sandbox_.port)->required();
    CLI::App& forward = add(parent, "forward", "", [this] { return sandboxForward(sandbox_); });
    forward.add_option("port", sandbox_.port)->required();
    forward.add_option("backends", sandbox_.backendPorts)->required();
  }

  void defineSandboxOptions(CLI::App& up) {
    sandbox::Options& options = sandbox_.options;
    const auto count = [&](const char* flag, int& value, const char* about, int most) {
      return up.add_option(flag, value, about)->check(CLI::Range(0, most))->capture_default_str();
    };
    addConfig(up, sandbox_.configFile);
    auto* nodes = count("--nodes", options.nodes, "Simulated nodes", 1000);
    auto* gpus = count("--gpus-per-node", options.gpusPerNode, "GPUs of each node", 1024);
    count("--nodes-per-rack", options.nodesPerRack, "Nodes in each rack", 1000)
        ->check(CLI::PositiveNumber);
    count("--racks-per-block", options.racksPerBlock, "Racks in each block", 1000)
        ->check(CLI::PositiveNumber);
    count("--replicas", options.replicas, "Replicas of muster; 0 leaves it out", 5);
    auto* machines = up.add_flag("--machines", options.machines,
                                 "Simulate OpenShift's Machine API and Cluster API");
    up.add_flag("--api-only", options.apiOnly, "No controller manager, scheduler or nodes")
        ->excludes(nodes, gpus, machines);
    up.add_flag("--prometheus", options.prometheus, "Run Prometheus and a simulated DCGM exporter");
    up.add_option("--feature-gates", options.featureGates, "Of Kubernetes, as in NAME=true,...");
    up.add_flag("--audit-log", options.auditLog, "Record muster's writes in logs/audit.log");
  }

  void defineVersion() {
    const auto print = [this] {
      Json version;
      ensure(version, "version") = MUSTER_VERSION;
      const bool plain = versionOutput_ == "table" || versionOutput_ == "wide";
      fmt::print("{}",
                 plain ? "muster " MUSTER_VERSION "\n" : formatDocument(version, versionOutput_));
      return Outcome{};
    };
    addOutput(add(root_, "version", "Print the version", print), versionOutput_);
  }

  CLI::App root_;
  std::map<const CLI::App*, std::function<Outcome()>> actions_;
  ClusterArguments cluster_;
  DoctorArguments doctor_;
  AdoptArguments adopt_;
  AuditArguments audit_;
  SandboxArguments sandbox_;
  std::string versionOutput_ = "table";
};

Outcome runCommandLine(int argc, char** argv) {
  const bool asPlugin = argc > 0 && std::string_view(argv[0]).ends_with("kubectl-muster");
  try {
    Outcome outcome = CommandLine(asPlugin ? "kubectl muster" : "muster").run(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return outcome;
    return failed({"cannot write the output: " + std::generic_category().message(errno)});
  } catch (const std::exception& error) {
    return failed({error.what()});
  }
}

}  // namespace
}  // namespace muster::cli

int main(int argc, char** argv) {
  // A closed connection or pipe is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  const muster::cli::Outcome outcome = muster::cli::runCommandLine(argc, argv);
  if (!outcome.message.empty()) std::fprintf(stderr, "muster: %s\n", outcome.message.c_str());
  return static_cast<int>(outcome.code);
}
