#include "cli/sandbox_commands.h"

#include <fmt/core.h>

#include "cli/inputs.h"
#include "cli/output.h"
#include "install/config_edit.h"
#include "sandbox/forwarder.h"
#include "sandbox/kubelets.h"
#include "sandbox/machines/provider.h"
#include "sandbox/monitoring.h"
#include "sandbox/sandbox.h"
#include "sandbox/supervisor.h"
#include "sandbox/workers.h"

namespace muster::cli {
namespace {

std::string selectingFlag(const sandbox::Folder& folder, const SandboxArguments& arguments) {
  if (!arguments.dir.empty()) return " --dir " + shellQuote(folder.root().string());
  return arguments.name.empty() ? "" : " --name " + arguments.name;
}

std::vector<Row> componentRows(const Json& status, bool wide) {
  const auto cell = [](const Json& number) { return number.is_null() ? "-" : serialize(number); };
  std::vector<Row> rows = {{"COMPONENT", "PID", "PORT", "STATE", "LOG"}};
  for (const Json& each : items(at(status, "components"))) {
    const std::string ending(asText(at(each, "ending")));
    const std::string stopped = ending.empty() ? "Stopped" : "Stopped: " + ending;
    rows.push_back({std::string(asText(at(each, "name"))), cell(at(each, "pid")),
                    cell(at(each, "port")), isTrue(at(each, "running")) ? "Running" : stopped,
                    std::string(asText(at(each, "log")))});
  }
  if (!wide) {
    for (Row& row : rows) row.pop_back();
  }
  return rows;
}

Outcome runSimulator(void (*simulator)(kube::ClusterAccess), const SandboxArguments& arguments) {
  auto access = kube::loadClusterAccess({.kubeconfig = arguments.kubeconfig});
  if (!access) return badInput(access.error());
  simulator(*std::move(access));
  return {};
}

}  // namespace

Outcome inSandbox(SandboxCommand command, const SandboxArguments& arguments) {
  const auto folder = sandbox::Folder::locate(arguments.name, arguments.dir);
  return folder ? command(*folder, arguments) : badInput(folder.error());
}

Outcome sandboxUp(const sandbox::Folder& folder, const SandboxArguments& arguments) {
  const auto file = readConfig(arguments.configFile);
  if (!file) return badInput(file.error());
  sandbox::Options options = arguments.options;
  // The sandbox keeps its own copy of the configuration, in another folder.
  const auto text =
      file->rulesPath.empty()
          ? Result<std::string>(file->text)
          : install::withSetting(file->text, "metricsApi", "rulesFile", file->rulesPath, true);
  if (!text) return badInput(text.error());
  options.config = *text;
  options.ns = file->config.ns;
  if (const auto started = sandbox::up(folder, options); !started) return failed(started.error());

  fmt::print("The sandbox is up in {}\n", folder.root().string());
  if (!options.apiOnly) {
    fmt::print("Kubernetes is real, but the nodes are simulated: containers do not execute.\n");
  }
  for (const sandbox::Folder& worker : sandbox::workersOf(folder)) {
    fmt::print("The worker {} is a sandbox too: give any of its commands --dir {}\n",
               worker.root().filename().string(), shellQuote(worker.root().string()));
  }
  fmt::print(
      "  To use it:  eval \"$(muster sandbox env{0})\"\n  To stop it: muster sandbox down{0}\n",
      selectingFlag(folder, arguments));
  return {};
}

Outcome sandboxDown(const sandbox::Folder& folder, const SandboxArguments& /*arguments*/) {
  const bool existed = folder.holdsSandbox();
  if (const auto ended = sandbox::down(folder); !ended) return failed(ended.error());
  fmt::print(stderr, "{} {}\n", existed ? "Removed the sandbox in" : "There is no sandbox in",
             folder.root().string());
  return {};
}

Outcome sandboxStatus(const sandbox::Folder& folder, const SandboxArguments& arguments) {
  const auto status = sandbox::status(folder);
  if (!status) return failed(status.error());
  if (arguments.output == "json" || arguments.output == "yaml") {
    fmt::print("{}", formatDocument(*status, arguments.output));
  } else {
    fmt::print("Folder: {}\nServer: {}\n\n{}", folder.root().string(),
               asText(at(*status, "server")),
               formatTable(componentRows(*status, arguments.output == "wide")));
  }
  return {};
}

Outcome sandboxEnv(const sandbox::Folder& folder, const SandboxArguments& /*arguments*/) {
  if (const auto status = sandbox::status(folder); !status) return failed(status.error());
  fmt::print("export KUBECONFIG={}\nexport MUSTER_SANDBOX={}\nexport PATH={}:\"$PATH\"\n",
             shellQuote(folder.kubeconfig().string()), shellQuote(folder.root().string()),
             shellQuote(folder.bin().string()));
  return {};
}

Outcome sandboxStart(const sandbox::Folder& folder, const SandboxArguments& arguments) {
  return outcomeOf(sandbox::start(folder, arguments.component));
}

Outcome sandboxStop(const sandbox::Folder& folder, const SandboxArguments& arguments) {
  return outcomeOf(sandbox::stop(folder, arguments.component));
}

Outcome sandboxRestart(const sandbox::Folder& folder, const SandboxArguments& arguments) {
  const Outcome stopped = sandboxStop(folder, arguments);
  return stopped.code == ExitCode::Done ? sandboxStart(folder, arguments) : stopped;
}

Outcome sandboxSupervise(const sandbox::Folder& folder, const SandboxArguments& /*arguments*/) {
  return outcomeOf(sandbox::supervise(folder));
}

Outcome sandboxKubelets(const SandboxArguments& arguments) {
  return runSimulator(sandbox::runKubelets, arguments);
}

Outcome sandboxMachines(const SandboxArguments& arguments) {
  return runSimulator(sandbox::machines::runProvider, arguments);
}

Outcome sandboxExporter(const SandboxArguments& arguments) {
  auto access = kube::loadClusterAccess({.kubeconfig = arguments.kubeconfig});
  if (!access) return badInput(access.error());
  return outcomeOf(sandbox::runExporter(*std::move(access), arguments.port));
}

Outcome sandboxForward(const SandboxArguments& arguments) {
  return outcomeOf(sandbox::forward(arguments.port, arguments.backendPorts));
}

}  // namespace muster::cli
