#include "cli/audit/commands.h"

#include <fmt/core.h>

#include "cli/adopt/adopt.h"
#include "cli/cluster_commands.h"
#include "cli/command.h"
#include "cli/daily/commands.h"
#include "cli/dashboard/command.h"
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
  root.example("See who has the GPUs", "status");
  root.example("Learn why a job waits", "explain job/train");
  root.example("Pause a queue", "stop queue/main -n vision");
  root.example("Free GPUs that are held in vain", "reclaim -A");

  // In the order of the help.
  declareStatus(root);
  declareDashboard(root);
  declareList(root);
  declareExplain(root);
  declareStop(root);
  declareAudit(root);
  declareReclaim(root);
  declareSimulate(root);
  declareUsage(root);

  declareInstall(root);
  declareInit(root);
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
