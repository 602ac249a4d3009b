#include "cli/audit/commands.h"

#include <fmt/core.h>

#include "cli/adopt/adopt.h"
#include "cli/cluster_commands.h"
#include "cli/command.h"
#include "cli/doctor/doctor.h"
#include "cli/explain/explain.h"
#include "cli/output.h"
#include "cli/pause/pause.h"
#include "cli/sandbox_commands.h"
#include "cli/simulate/simulate.h"
#include "cli/typing/typing.h"

namespace muster::cli {
namespace {

struct VersionArguments {
  std::string output = "table";
};

Outcome versionCommand(const VersionArguments& arguments) {
  Json version;
  ensure(version, "version") = MUSTER_VERSION;
  const bool plain = arguments.output == "table" || arguments.output == "wide";
  fmt::print("{}",
             plain ? "muster " MUSTER_VERSION "\n" : formatDocument(version, arguments.output));
  return {};
}

void declareVersion(Command& root) {
  Command& command = root.command("version", "Print the version");
  addOutput(command, command.runs(versionCommand).output);
  command.example("For a script", "version -o json");
}

}  // namespace

Command declareCommands(std::string program) {
  Command root{.name = std::move(program), .about = "The GPU batch control plane for Kubernetes"};
  root.example("Try it on a local cluster with simulated GPUs", "sandbox up");
  root.example("See who holds GPUs, and who wastes them", "audit -A");

  // In the order of the help.
  declareExplain(root);
  declareAudit(root);
  declareReclaim(root);
  declareSimulate(root);

  declareInstall(root);
  declareUninstall(root);
  declareRun(root);
  declareDoctor(root);
  declarePause(root);
  declareAdopt(root);

  declareSandbox(root);
  declareCompletion(root);
  declareVersion(root);
  return root;
}

}  // namespace muster::cli
