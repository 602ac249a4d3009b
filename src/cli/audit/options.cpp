#include "cli/audit/commands.h"

namespace muster::cli {

void addSurveyOptions(Command& command, AuditArguments& arguments) {
  addAccess(command, arguments.access);
  addNamespaces(command, arguments.ns, arguments.allNamespaces);
  command.option("--config", &arguments.configFile, "Settings to use instead of the installed ones")
      .type("FILE");
  command
      .option("--grace", &arguments.grace, "How long starting or stopping may take (default: 5m)")
      .type("DURATION");
  command
      .option("--accelerator", &arguments.accelerators,
              "Resource names to count; `default` stands for the built-in ones")
      .type("PATTERN")
      .commaSeparated();
  command.option("--prometheus-url", &arguments.prometheusUrl, "Where GPU metrics are").type("URL");
  command
      .option("--prometheus-service", &arguments.prometheusService,
              "The same, through the API server's proxy")
      .type("NAMESPACE/NAME:PORT")
      .excludes("--prometheus-url");
  command
      .option("--idle-window", &arguments.idleWindow,
              "How long GPUs must have been unused (default: 30m)")
      .type("DURATION");
  command
      .option("--idle-percent", &arguments.idle.percent,
              "An idle GPU stays below this activity (default: 1)")
      .type("NUMBER")
      .between(0.001, 100);
  command.option("--idle-watts", &arguments.idle.watts, "And below this power (default: 100)")
      .type("NUMBER")
      .between(1, 10000);
}

void declareAudit(Command& root) {
  Command& command = root.command("audit", "Show who holds GPUs, and who wastes them");
  AuditArguments& arguments = command.runs(auditCommand);
  addSurveyOptions(command, arguments);
  addOutput(command, arguments.output, {"table", "wide", "json", "yaml", "csv"});
  command
      .option("-f,--filename", &arguments.files,
              "Read saved output of `kubectl get -o json` or `-o yaml`; - is stdin")
      .type("FILE")
      .excludes("--prometheus-url")
      .excludes("--prometheus-service");
  command
      .option("--as-of", &arguments.asOf,
              "When the files were saved, in RFC 3339 (default: their own time)")
      .type("TIME")
      .needs("--filename");
  command.option("--strict", &arguments.strict, "Exit with 3 if any Workload wastes quota");
  const auto view = [&](const char* flag, View chosen, const char* about) {
    command.option(
               flag, [&arguments, chosen] { arguments.views.insert(chosen); }, about)
        .under("Show only");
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
  command.example("The whole cluster", "audit -A");
  command.example("Fail a script if quota is held with no running pod",
                  "audit -A --strays --strict");
}

void declareReclaim(Command& root) {
  Command& command = root.command("reclaim", "Free the quota that an audit finds wasted");
  AuditArguments& arguments = command.runs(reclaimCommand);
  addSurveyOptions(command, arguments);
  addOutput(command, arguments.output);
  command
      .option("names", &arguments.names, "Workloads, or their owners as KIND/NAME (default: all)")
      .offers(Offer::Jobs);
  command.option("--yes", &arguments.yes, "Carry out the plan, which is otherwise only shown");
  command.option("--idle", &arguments.reclaim.idle,
                 "Include idle Workloads, whose pods are stopped");
  command.option("--force", &arguments.reclaim.force, "Delete pods that are stuck on a dead node");
  command.example("See the plan", "reclaim -A");
  command.example("Free what one Job holds", "reclaim job/train -n vision --yes");
}

}  // namespace muster::cli
