#include <fmt/core.h>

#include "api/well_known.h"
#include "base/names.h"
#include "base/scan.h"
#include "cli/audit/setup.h"
#include "cli/daily/commands.h"
#include "cli/daily/starter.h"
#include "cli/output.h"

namespace muster::cli {
namespace {

struct InitArguments {
  AuditArguments audit;
  StarterNames names{.queue = "main"};
  std::string selector;
  std::string output = "yaml";
};

Outcome runInit(const InitArguments& arguments, const AuditSetup& setup) {
  const auto listed =
      setup.session->list({.resource = api::kNodes, .labelSelector = arguments.selector});
  if (!listed) return failed({"cannot list the nodes: " + listed.error().message});
  std::vector<api::Node> nodes;
  nodes.reserve(listed->size());
  for (const Json& node : *listed) nodes.push_back(api::readNode(node));
  StarterNames names = arguments.names;
  if (names.namespaces.empty()) names.namespaces.push_back(setup.ns);
  const auto objects = starterObjects(nodes, setup.accelerators, names);
  if (!objects) return failed(objects.error());
  if (arguments.output == "json") {
    const JsonObject list{{"apiVersion", "v1"},
                          {"kind", "List"},
                          {"items", JsonArray(objects->begin(), objects->end())}};
    fmt::print("{}", formatDocument(list, "json"));
    return {};
  }
  fmt::print(
      "# The quota is all that the nodes offer now. Lower it by what runs outside the queues.\n"
      "# A job joins with the label {}: {}\n",
      api::labels::kQueueName, names.queue);
  for (const Json& object : *objects) fmt::print("---\n{}", formatDocument(object, "yaml"));
  return {};
}

Outcome initCommand(const InitArguments& arguments) {
  std::vector<std::string> names = arguments.names.namespaces;
  names.push_back(arguments.names.queue);
  for (const std::string& name : names) {
    if (isDnsLabel(name)) continue;
    return badInput(
        {quoteExcerpt(name) + " is not a name: use up to 63 lower-case letters, digits and '-'"});
  }
  return withAuditSetup(arguments.audit, [&](const AuditArguments&, const AuditSetup& setup) {
    return runInit(arguments, setup);
  });
}

}  // namespace

void declareInit(Command& root) {
  Command& command =
      root.command("init", "Print first flavors and queues that fit the cluster's nodes");
  InitArguments& arguments = command.runs(initCommand);
  addAccess(command, arguments.audit.access);
  command
      .option("-n,--namespace", &arguments.names.namespaces,
              "Those that get a LocalQueue (default: the context's)")
      .type("NAME")
      .commaSeparated()
      .offers(Offer::Namespaces);
  command
      .option("--name", &arguments.names.queue,
              "Of the queues. `default` also takes jobs without a label")
      .type("NAME")
      .showDefault();
  command.option("-l,--selector", &arguments.selector, "Count only these nodes");
  addOutput(command, arguments.output, {"yaml", "json"});
  command.example("Apply them as they are", "init | kubectl apply -f -");
  command.example("For two teams, to edit first", "init -n vision,speech > queues.yaml");
}

}  // namespace muster::cli
