#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "sandbox/plan.h"

namespace muster::cli {

struct SandboxArguments {
  std::string name;
  std::string dir;
  sandbox::Options options;
  std::string configFile;
  std::string output = "table";
  std::string component;
  // For the processes that a sandbox runs.
  std::string kubeconfig;
  int port = 0;
  std::vector<int> backendPorts;
};

using SandboxCommand = Outcome (*)(const sandbox::Folder&, const SandboxArguments&);

// Finds the folder that the arguments name, then runs the command.
Outcome inSandbox(SandboxCommand command, const SandboxArguments& arguments);

Outcome sandboxUp(const sandbox::Folder& folder, const SandboxArguments& arguments);
Outcome sandboxDown(const sandbox::Folder& folder, const SandboxArguments& arguments);
Outcome sandboxStatus(const sandbox::Folder& folder, const SandboxArguments& arguments);
Outcome sandboxEnv(const sandbox::Folder& folder, const SandboxArguments& arguments);
Outcome sandboxStart(const sandbox::Folder& folder, const SandboxArguments& arguments);
Outcome sandboxStop(const sandbox::Folder& folder, const SandboxArguments& arguments);
Outcome sandboxRestart(const sandbox::Folder& folder, const SandboxArguments& arguments);

Outcome sandboxSupervise(const sandbox::Folder& folder, const SandboxArguments& arguments);
Outcome sandboxKubelets(const SandboxArguments& arguments);
Outcome sandboxMachines(const SandboxArguments& arguments);
Outcome sandboxExporter(const SandboxArguments& arguments);
Outcome sandboxForward(const SandboxArguments& arguments);

void declareSandbox(Command& root);

}  // namespace muster::cli
