#include <tuple>

#include "cli/sandbox_commands.h"
#include "sandbox/workers.h"

namespace muster::cli {
namespace {

void addUpOptions(Command& up, SandboxArguments& arguments) {
  sandbox::Options& options = arguments.options;
  const auto count = [&](const char* flag, int& value, const char* about, int least, int most) {
    up.option(flag, &value, about).between(least, most).showDefault();
  };
  addConfig(up, arguments.configFile);
  count("--nodes", options.nodes, "Simulated nodes", 0, 1000);
  count("--gpus-per-node", options.gpusPerNode, "GPUs of each node", 0, 1024);
  count("--nodes-per-rack", options.nodesPerRack, "Nodes in each rack", 1, 1000);
  count("--racks-per-block", options.racksPerBlock, "Racks in each block", 1, 1000);
  count("--replicas", options.replicas, "Replicas of muster; 0 leaves it out", 0, 5);
  count("--workers", options.workers, "Further clusters, as MultiKueue's workers", 0,
        sandbox::kMostWorkers);
  up.option("--machines", &options.machines, "Simulate OpenShift's Machine API and Cluster API");
  up.option("--api-only", &options.apiOnly, "No controller manager, scheduler or nodes")
      .excludes("--nodes")
      .excludes("--gpus-per-node")
      .excludes("--machines");
  up.option("--prometheus", &options.prometheus, "Run Prometheus and a simulated DCGM exporter");
  up.option("--feature-gates", &options.featureGates, "Of Kubernetes, as in NAME=true,...");
  up.option("--audit-log", &options.auditLog, "Record muster's writes in logs/audit.log");
}

// The processes that a sandbox runs.
void declareSandboxParts(Command& parent) {
  const auto part = [&](const char* name, Outcome (*body)(const SandboxArguments&)) {
    Command& command = parent.command(name, "");
    SandboxArguments& arguments = command.runs(body);
    if (body != sandboxForward)
      command.option("--kubeconfig", &arguments.kubeconfig, "").required();
    return std::tie(command, arguments);
  };
  part("kubelets", sandboxKubelets);
  part("machines", sandboxMachines);
  auto [exporter, exported] = part("exporter", sandboxExporter);
  exporter.option("port", &exported.port, "Where to listen").required();
  auto [forward, forwarded] = part("forward", sandboxForward);
  forward.option("port", &forwarded.port, "Where to listen").required();
  forward.option("backends", &forwarded.backendPorts, "Where to connect").required();
}

}  // namespace

void declareSandbox(Command& root) {
  Command& parent = root.command("sandbox", "Run a local cluster with simulated GPUs");
  parent.example("Start one", "sandbox up").example("Remove it", "sandbox down");
  const auto shared = std::make_shared<SandboxArguments>();
  const auto command = [&](const char* name, const char* about, SandboxCommand body) -> Command& {
    Command& made = parent.command(name, about);
    made.action = [body, shared] { return inSandbox(body, *shared); };
    made.option("--name", &shared->name,
                "Which sandbox (default: $MUSTER_SANDBOX, else \"default\")");
    made.option("--dir", &shared->dir, "The sandbox's folder")
        .offers(Offer::Files)
        .excludes("--name");
    return made;
  };
  addUpOptions(command("up", "Start Kubernetes, simulated nodes and muster", sandboxUp)
                   .example("Eight nodes, with GPU metrics", "sandbox up --nodes 8 --prometheus"),
               *shared);
  command("down", "End every process and delete the cluster", sandboxDown)
      .example("The one named demo", "sandbox down --name demo");
  addOutput(command("status", "Show the components", sandboxStatus)
                .example("For a script", "sandbox status -o json"),
            shared->output);
  command("env", "Print shell lines that point kubectl at the sandbox", sandboxEnv)
      .example("Give these lines to `eval`", "sandbox env");
  for (Command* each : {&command("start", "Start a stopped component", sandboxStart),
                        &command("stop", "Stop a component", sandboxStop),
                        &command("restart", "Stop a component and start it", sandboxRestart)}) {
    each->option("component", &shared->component, "As `status` names it").required();
    each->example("The database", "sandbox " + each->name + " etcd");
  }
  command("supervise", "", sandboxSupervise);
  declareSandboxParts(parent);
}

}  // namespace muster::cli
