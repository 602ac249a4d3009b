#include <fmt/core.h>

#include "api/well_known.h"
#include "cli/audit/cells.h"
#include "cli/audit/setup.h"
#include "cli/daily/commands.h"
#include "cli/daily/listing.h"
#include "kube/insight_client.h"
#include "net/http.h"

namespace muster::cli {
namespace {

struct ListArguments {
  AuditArguments audit;
  ListFilter filter;
  Listing (*list)(const ListSource&) = nullptr;
  std::string what;
};

Key keyOfItem(const Json& item) {
  return {std::string(asText(at(item, "metadata", "namespace"))),
          std::string(asText(at(item, "metadata", "name")))};
}

// From the visibility API, which Kueue serves too. One call covers a ClusterQueue, but a tenant may
// ask only about LocalQueues.
void addPositions(ListSource& source, kube::Session& session) {
  const bool wholeLines = source.withNamespace && source.evidence.has(api::kClusterQueues);
  std::set<std::string> queues;
  for (const auto& [key, queue] : source.report.queues) {
    if (queue.tally.waitingWorkloads == 0) continue;
    queues.insert(wholeLines
                      ? "clusterqueues/" + net::percentEncode(queue.clusterQueue)
                      : fmt::format("namespaces/{}/localqueues/{}", net::percentEncode(key.ns),
                                    net::percentEncode(key.name)));
  }
  for (const std::string& queue : queues) {
    kube::Reply reply;
    for (const char* version : api::visibility::kVersions) {
      reply = session.get(fmt::format("/apis/{}/{}/{}/pendingworkloads?limit=100000",
                                      api::visibility::kGroup, version, queue));
      if (reply.code != 404) break;
    }
    // A queue that does not exist has no line.
    if (reply.code == 404) continue;
    const auto line = parseJson(reply.body);
    if (!reply.ok() || !line)
      return printWarnings({"positions are not shown: " + kube::describe(reply)});
    for (const Json& item : items(at(*line, "items"))) {
      source.positions[keyOfItem(item)] =
          asInteger(at(item, "positionInClusterQueue")).value_or(0) + 1;
    }
  }
}

void addStarts(ListSource& source, const AuditSetup& setup) {
  const auto estimates = kube::fetchEstimates(*setup.session, setup.ns);
  if (!estimates) return printWarnings({"start times are not shown: " + estimates.error().message});
  for (const Json& item : items(at(*estimates, "items"))) {
    const std::string_view start = asText(at(item, "estimatedStart"));
    if (!start.empty()) source.starts[keyOfItem(item)] = start;
  }
}

Outcome runList(const ListArguments& arguments, const AuditSetup& setup) {
  ClusterSurveyor surveyor(*setup.session, setup.accelerators);
  surveyor.keepEveryWorkload();
  const auto survey = surveyor.survey(setup.ns);
  if (!survey) return failed(survey.error());
  const insight::Evidence& evidence = survey->evidence;
  if (!evidence.has(api::kPods) && arguments.list == listPods)
    return failed({survey->warnings.front()});
  // A tenant is not told each time that nodes and ClusterQueues are not theirs to read.
  if (setup.ns.empty() || !evidence.has(api::kPods) || !evidence.has(api::kLocalQueues))
    printWarnings(survey->warnings);

  const std::string& output = arguments.audit.output;
  const insight::Report report = insight::audit(evidence, setup.accelerators, setup.tolerances);
  ListSource source{report, evidence, arguments.filter, setup.ns.empty(), output == "wide"};
  if (arguments.list == listWorkloads && report.tally.waitingWorkloads > 0) {
    addPositions(source, *setup.session);
    if (source.wide) addStarts(source, setup);
  }
  Listing listing = arguments.list(source);
  if (output == "json" || output == "yaml") {
    Json document;
    ensure(document, "items") = std::move(listing.items);
    fmt::print("{}", formatDocument(document, output));
  } else if (listing.items.empty()) {
    fmt::print(stderr, "No {} found in {}\n", arguments.what, describeScope(setup.ns));
  } else {
    fmt::print("{}",
               Terminal::ofStdout().table(
                   listing.rows, arguments.list == listPods ? "STATUS" : "STATE", inkOfState));
  }
  return {};
}

Outcome listCommand(const ListArguments& arguments) {
  return withAuditSetup(arguments.audit, [&](const AuditArguments&, const AuditSetup& setup) {
    return runList(arguments, setup);
  });
}

std::pair<Command&, ListFilter&> declareListOf(Command& parent, const char* what, const char* about,
                                               Listing (*list)(const ListSource&)) {
  Command& command = parent.command(what, about);
  ListArguments& arguments = command.runs(listCommand);
  arguments.list = list;
  arguments.what = what;
  ListFilter& filter = arguments.filter;
  addAccess(command, arguments.audit.access);
  addNamespaces(command, arguments.audit.ns, arguments.audit.allNamespaces);
  addOutput(command, arguments.audit.output);
  command.option("--cluster-queue", &filter.clusterQueue, "Only those of this ClusterQueue")
      .type("NAME")
      .offers(Offer::ClusterQueues);
  command.option("--gpu", &filter.onlyGpus, "Only those with GPUs");
  if (list == listQueues) {
    command.option("names", &filter.names, "LocalQueues (default: all)").offers(Offer::LocalQueues);
  } else {
    command.option("jobs", &filter.names, "As NAME or KIND/NAME (default: all)")
        .offers(Offer::Jobs);
    command.option("--queue", &filter.queue, "Only those of this LocalQueue")
        .type("NAME")
        .offers(Offer::LocalQueues);
    command.option("--all", &filter.all, "Also those that have finished");
  }
  return {command, filter};
}

}  // namespace

void declareList(Command& root) {
  Command& parent = root.command("list", "List queues, workloads or pods, with their GPUs");
  parent.example("What runs and what waits", "list workloads -A");

  Command& queues =
      declareListOf(parent, "queues", "LocalQueues, beside their ClusterQueue's quota", listQueues)
          .first;
  queues.example("All that share one quota", "list queues -A --cluster-queue training");

  auto [workloads, ofWorkloads] =
      declareListOf(parent, "workloads", "Jobs, with their state and position", listWorkloads);
  workloads.option("--state", &ofWorkloads.states, "Only those in one of these states")
      .commaSeparated()
      .oneOf({"Waiting", "Provisioning", "Starting", "Running", "Remote", "Partial", "Stray",
              "Evicting", "EvictedHolding", "Inactive", "Finished"});
  workloads.example("One queue's line, with reasons and start times",
                    "list workloads --queue main --state Waiting -o wide");

  auto [pods, ofPods] = declareListOf(
      parent, "pods", "Pods of queued jobs, and GPU pods outside any queue", listPods);
  pods.option("--node", &ofPods.node, "Only those on this node").type("NAME");
  pods.example("Where a job runs", "list pods job/train");
  pods.example("Who has a node's GPUs", "list pods -A --gpu --node gpu-3");
}

}  // namespace muster::cli
