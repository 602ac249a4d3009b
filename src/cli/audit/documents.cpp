#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/yaml.h"
#include "cli/audit/rendering.h"
#include "cli/output.h"

namespace muster::cli {
namespace {

using survey::orNull;

Json orNull(const std::optional<insight::Devices>& devices) {
  return devices ? devicesJson(*devices) : Json();
}

JsonObject identityJson(const Key& key, std::size_t members) {
  JsonObject object(members);
  object["namespace"] = key.ns;
  object["name"] = key.name;
  return object;
}

JsonObject ownerJson(const api::OwnerReference& owner) {
  return {{"kind", owner.kind}, {"name", owner.name}, {"uid", owner.uid.text}};
}

Json unqueuedJson(const insight::UnqueuedPod& unqueued) {
  const insight::PodRecord& pod = *unqueued.pod;
  JsonObject object = identityJson(pod.key, 10);
  object["owner"] = ownerJson(pod.role->owner);
  object["status"] = pod.status;
  object["node"] = pod.node;
  object["created"] = formatTime(pod.created);
  object["evidence"] = unqueued.evidence;
  object["requested"] = devicesJson(unqueued.requested);
  object["running"] = devicesJson(unqueued.running);
  object["busy"] = orNull(unqueued.busy);
  return object;
}

Json totalsJson(const insight::Report& report) {
  JsonObject totals;
  for (const auto& [resource, total] : report.totals) totals[resource] = survey::totalJson(total);
  return totals;
}

// Prints one object member by member and item by item, so that it is never in memory whole.
class DocumentPrinter {
 public:
  explicit DocumentPrinter(bool json) : json_(json) {}

  void member(const char* name, Json value) {
    if (json_) {
      fmt::print("{}\"{}\":{}", std::exchange(separator_, ",\n"), name, serialize(value));
    } else {
      fmt::print("{}", toYaml(JsonObject{{name, std::move(value)}}));
    }
  }

  // `convert` gives null for what is to be left out.
  template <class Range, class Convert>
  void list(const char* name, const Range& range, Convert convert) {
    bool any = false;
    for (const auto& each : range) {
      Json item = convert(each);
      if (item.is_null()) continue;
      printItem(name, std::move(item), !std::exchange(any, true));
    }
    if (!any) return member(name, JsonArray());
    if (json_) fmt::print("]");
  }

  void finish() const {
    if (json_) fmt::print("}}\n");
  }

 private:
  void printItem(const char* name, Json item, bool first) {
    if (json_) {
      if (first) fmt::print("{}\"{}\":[", std::exchange(separator_, ",\n"), name);
      return fmt::print("{}\n{}", first ? "" : ",", serialize(item));
    }
    JsonArray one;
    one.push_back(std::move(item));
    if (first) fmt::print("{}:\n", name);
    fmt::print("{}", toYaml(one));
  }

  bool json_;
  const char* separator_ = "{";
};

std::string csvCount(const std::optional<std::int64_t>& number) {
  return number ? std::to_string(*number) : "";
}

std::string csvCount(const std::optional<insight::Devices>& devices, const std::string& resource) {
  return devices ? std::to_string(insight::countOf(*devices, resource)) : "";
}

// Tenants write some of this text, and it may go to a terminal.
void printCsvRow(Row row) {
  for (std::string& cell : row) cell = printable(std::move(cell));
  fmt::print("{}", formatCsv({std::move(row)}));
}

// Each has a row, even if it names no resource.
insight::Devices orBlank(const insight::Devices& devices) {
  return devices.empty() ? insight::Devices{{"", 0}} : devices;
}

void printWorkloadsCsv(const Shown& shown) {
  printCsvRow({"namespace", "name", "queue", "ownerKind", "ownerName", "state", "since", "resource",
               "requested", "held", "running", "busy", "reason", "evidence"});
  for (const insight::Verdict& verdict : shown.report.workloads) {
    if (!shown.has(verdict)) continue;
    const insight::WorkloadRecord& workload = *verdict.workload;
    const auto owner = workload.owners.empty() ? api::OwnerReference() : workload.owners.front();
    for (const auto& [resource, count] : orBlank(workload.requested)) {
      printCsvRow({workload.key.ns, workload.key.name, workload.queue, owner.kind, owner.name,
                   verdict.state == insight::State::Unknown ? "" : nameOf(verdict.state),
                   formatTime(verdict.since), resource, csvCount(count),
                   csvCount(verdict.held, resource), csvCount(verdict.running, resource),
                   csvCount(verdict.busy, resource), workload.reason, verdict.evidence});
    }
  }
}

void printQueuesCsv(const insight::Report& report) {
  printCsvRow({"namespace", "name", "clusterQueue", "flavor", "resource", "held", "reserved",
               "used", "clusterQueueReserved", "clusterQueueQuota"});
  for (const auto& [key, queue] : report.queues) {
    for (const auto& [what, line] : queue.lines) {
      printCsvRow({key.ns, key.name, queue.clusterQueue, what.first, what.second,
                   csvCount(line.held), csvCount(line.reserved), csvCount(line.used),
                   csvCount(line.clusterReserved), csvCount(line.quota)});
    }
  }
}

void printUnqueuedCsv(const insight::Report& report) {
  printCsvRow({"namespace", "name", "ownerKind", "ownerName", "status", "node", "resource",
               "requested", "running", "busy", "evidence"});
  for (const auto& [pod, requested, running, busy, evidence] : report.unqueuedPods) {
    for (const auto& [resource, count] : requested) {
      printCsvRow({pod->key.ns, pod->key.name, pod->role->owner.kind, pod->role->owner.name,
                   pod->status, pod->node, resource, csvCount(count), csvCount(running, resource),
                   csvCount(busy, resource), evidence});
    }
  }
}

void printNodesCsv(const insight::Report& report) {
  printCsvRow({"name", "resource", "lost", "evidence"});
  for (const insight::SickNode& node : report.sickNodes) {
    for (const auto& [resource, count] : orBlank(node.lost))
      printCsvRow({node.name, resource, csvCount(count), node.evidence});
  }
}

void printTotalsCsv(const insight::Report& report) {
  printCsvRow({"resource", "healthy", "quota", "held", "running", "busy", "waiting"});
  for (const auto& [resource, total] : report.totals) {
    printCsvRow({resource, csvCount(total.allocatable), csvCount(total.quota), csvCount(total.held),
                 csvCount(total.running), csvCount(total.busy), csvCount(total.waiting)});
  }
}

}  // namespace

Json workloadJson(const insight::Verdict& verdict, const insight::Evidence& evidence) {
  constexpr std::array kOwnerStates{"None", "Present", "Gone", "Unchecked"};
  const insight::WorkloadRecord& workload = *verdict.workload;
  JsonObject object = identityJson(workload.key, 17);
  object["uid"] = workload.uid.text;
  object["queue"] = workload.queue;
  object["clusterQueue"] = workload.clusterQueue;
  if (!workload.cluster.empty()) object["cluster"] = workload.cluster;
  const bool judged = verdict.state != insight::State::Unknown;
  object["state"] = nameOf(judged ? verdict.state : presumedState(workload));
  object["judged"] = judged;
  object["since"] = formatTime(verdict.since);
  object["reason"] = workload.reason;
  object["evidence"] = verdict.evidence;
  object["owner"] =
      ownerJson(workload.owners.empty() ? api::OwnerReference() : workload.owners.front());
  ensure(object["owner"], "state") = kOwnerStates.at(static_cast<std::size_t>(verdict.owner));
  object["requested"] = devicesJson(workload.requested);
  object["held"] = devicesJson(verdict.held);
  object["running"] = orNull(verdict.running);
  object["busy"] = orNull(verdict.busy);
  JsonArray& stuck = object["stuckPods"].emplace_array();
  for (const insight::PodRecord* pod : verdict.pods) {
    if (isStuck(*pod, evidence))
      stuck.push_back(JsonObject{{"name", pod->key.name}, {"node", pod->node}});
  }
  return object;
}

Json queueJson(const Key& key, const insight::QueueReport& queue) {
  JsonObject object = identityJson(key, 8);
  object["clusterQueue"] = queue.clusterQueue;
  object["held"] = devicesJson(queue.tally.held);
  object["waiting"] = devicesJson(queue.tally.waiting);
  object["waitingWorkloads"] = queue.tally.waitingWorkloads;
  JsonArray& flavors = object["flavors"].emplace_array();
  for (const auto& [what, line] : queue.lines) {
    flavors.push_back(JsonObject{{"flavor", what.first},
                                 {"resource", what.second},
                                 {"held", line.held},
                                 {"reserved", orNull(line.reserved)},
                                 {"used", orNull(line.used)},
                                 {"clusterQueueReserved", orNull(line.clusterReserved)},
                                 {"clusterQueueQuota", orNull(line.quota)}});
  }
  return object;
}

void printDocument(const Shown& shown, std::string_view format) {
  const insight::Report& report = shown.report;
  DocumentPrinter printer(format == "json");
  printer.member("time", Json(formatTime(shown.evidence.now)));
  if (shown.hasWorkloads()) {
    printer.list("workloads", report.workloads, [&](const insight::Verdict& verdict) {
      return shown.has(verdict) ? workloadJson(verdict, shown.evidence) : Json();
    });
  }
  if (shown.has(View::Queues)) {
    printer.list("queues", report.queues,
                 [](const auto& entry) { return queueJson(entry.first, entry.second); });
  }
  if (shown.has(View::Unqueued)) printer.list("unqueuedPods", report.unqueuedPods, unqueuedJson);
  if (shown.has(View::Nodes)) {
    printer.list("sickNodes", report.sickNodes, [](const insight::SickNode& node) -> Json {
      return JsonObject{
          {"name", node.name}, {"lost", devicesJson(node.lost)}, {"evidence", node.evidence}};
    });
  }
  if (shown.has(View::Queues) && !report.workers.empty()) {
    printer.list("clusters", report.workers, [](const auto& named) -> Json {
      const insight::WorkerReport& worker = named.second;
      return JsonObject{{"name", named.first},
                        {"connected", worker.connected ? Json(*worker.connected) : Json()},
                        {"workloads", worker.workloads},
                        {"held", devicesJson(worker.held)},
                        {"evidence", worker.evidence}};
    });
  }
  if (shown.has(View::Totals)) printer.member("totals", totalsJson(report));
  printer.list("warnings", shown.warnings, [](const std::string& text) { return Json(text); });
  printer.finish();
}

bool fitsCsv(const std::set<View>& views) {
  return views.size() <= 1 ||
         std::ranges::none_of(std::array{View::Nodes, View::Unqueued, View::Queues, View::Totals},
                              [&](View view) { return views.contains(view); });
}

void printCsv(const Shown& shown) {
  if (shown.hasWorkloads()) return printWorkloadsCsv(shown);
  if (shown.has(View::Queues)) return printQueuesCsv(shown.report);
  if (shown.has(View::Unqueued)) return printUnqueuedCsv(shown.report);
  if (shown.has(View::Nodes)) return printNodesCsv(shown.report);
  printTotalsCsv(shown.report);
}

}  // namespace muster::cli
