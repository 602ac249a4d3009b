#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/names.h"
#include "base/scan.h"
#include "cli/adopt/plan.h"
#include "cli/cluster_commands.h"
#include "cli/onlooker.h"
#include "cli/output.h"
#include "cli/pause/pause.h"
#include "install/adopted_config.h"
#include "net/log.h"

namespace muster::cli {
namespace adopt {
namespace {

// By flavor, then by resource.
using Charges = std::map<std::string, std::map<std::string, Quantity>>;

Charges chargesOf(const Candidate& candidate) {
  Charges charges;
  if (!candidate.obstacle.empty()) return charges;
  for (const api::PodSetAssignment& podSet : candidate.admission.podSetAssignments) {
    for (const auto& [resource, flavor] : podSet.flavors) {
      Quantity& total = charges[flavor][resource];
      total = total + podSet.resourceUsage.at(resource);
    }
  }
  return charges;
}

std::string noteOn(const Candidate& candidate) {
  if (!candidate.obstacle.empty()) return candidate.obstacle;
  std::string note = candidate.overQuota ? "over quota" : "";
  const api::OwnerReference* owner = candidate.job.metadata.controller();
  if (owner == nullptr) return note;
  return fmt::format("{}{}what its {} makes next is not queued", note, note.empty() ? "" : "; ",
                     owner->kind);
}

std::string formatPlan(const std::vector<Candidate>& plan, const std::vector<std::string>& results,
                       const std::string& output) {
  std::vector<Row> rows = {{"NAMESPACE", "NAME", "ACTION", "CLUSTERQUEUE", "CHARGE", "NOTE"}};
  Json document;
  JsonArray& entries = ensure(document, "items").emplace_array();
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const Candidate& each = plan[index];
    const Key& key = each.job.metadata.key;
    Json amounts = JsonObject();
    std::vector<std::string> words;
    for (const auto& [flavor, resources] : chargesOf(each)) {
      words.push_back(flavor + ":");
      for (const auto& [resource, amount] : resources) {
        ensure(amounts, flavor, resource) = amount.text();
        words.push_back(resource + "=" + amount.text());
      }
    }
    rows.push_back({key.ns, each.text(), results[index], each.admission.clusterQueue,
                    fmt::format("{}", fmt::join(words, " ")), noteOn(each)});
    entries.push_back(JsonObject{{"namespace", key.ns},
                                 {"kind", each.kind.kind},
                                 {"name", key.name},
                                 {"action", results[index]},
                                 {"clusterQueue", each.admission.clusterQueue},
                                 {"charge", amounts},
                                 {"note", noteOn(each)}});
  }
  if (output == "json" || output == "yaml") return formatDocument(document, output);
  return plan.empty() ? "" : formatTable(rows);
}

Result<std::vector<Candidate>> makePlan(install::Installer& installer,
                                        const kube::ClusterAccess& access,
                                        const AdoptArguments& arguments) {
  const auto installed = install::trustedConfigMap(installer);
  if (!installed) return installed.error();
  if (installed->is_null()) return Error{"muster is not installed; run `muster install`"};
  const auto config = install::configIn(*installed);
  if (!config) return config.error();
  Onlooker onlooker(access, *config);
  if (const auto read = onlooker.mirror(); !read) return read.error();
  auto plan = findCandidates(installer, onlooker.plane, *config, arguments);
  if (!plan) return plan;
  const auto planned =
      planAdmissions(installer, onlooker.plane, *config, arguments.overQuota, *plan);
  if (!planned) return planned.error();
  return plan;
}

Result<> planAndAdopt(kube::Session& session, AdoptArguments arguments) {
  if (auto free = arguments.yes ? checkNotPaused(session) : Result<>(); !free) return free;
  if (arguments.ns.empty()) arguments.ns = session.access().ns;
  if (arguments.allNamespaces) arguments.ns.clear();
  install::Installer installer(session, printProgress);
  auto plan = makePlan(installer, session.access(), arguments);
  if (!plan) return plan.error();
  std::vector<std::string> results;
  results.reserve(plan->size());
  for (const Candidate& each : *plan)
    results.emplace_back(each.obstacle.empty() ? "Adopt" : "Skip");
  const auto adoptable = std::ranges::count(results, "Adopt");
  for (std::size_t index = 0; arguments.yes && index < plan->size(); ++index) {
    Candidate& each = (*plan)[index];
    if (!each.obstacle.empty()) continue;
    printProgress(fmt::format("adopting {} in {}", each.text(), each.job.metadata.key.ns));
    const auto adopted = carryOut(installer, each);
    results[index] = adopted ? "Adopted" : "Failed";
    if (!adopted) each.obstacle = adopted.error().message;
  }
  fmt::print("{}", formatPlan(*plan, results, arguments.output));
  if (plan->empty()) printProgress("Nothing runs outside a queue here.");
  if (!arguments.yes && adoptable > 0) {
    printProgress("Nothing was changed. With --yes these are charged, and can then be preempted.");
  }
  const auto failures = std::ranges::count(results, "Failed");
  if (failures == 0) return {};
  return Error{fmt::format("{} of {} could not be adopted", failures, adoptable)};
}

}  // namespace
}  // namespace adopt

Outcome adoptCommand(const AdoptArguments& arguments) {
  if (!isDnsSubdomain(arguments.queue) || !isLabelValue(arguments.queue)) {
    return badInput({quoteExcerpt(arguments.queue) + " cannot name a LocalQueue"});
  }
  log::setLevel(log::Level::Off);
  return withSession(arguments.access, [&](kube::Session& session) {
    return adopt::planAndAdopt(session, arguments);
  });
}

void declareAdopt(Command& root) {
  Command& command = root.command("adopt", "Bring running jobs and pods under quota, in place");
  AdoptArguments& arguments = command.runs(adoptCommand);
  addAccess(command, arguments.access);
  command.option("names", &arguments.names, "As KIND/NAME (default: all)");
  addNamespaces(command, arguments.ns, arguments.allNamespaces);
  command.option("-l,--selector", &arguments.selector, "As for kubectl");
  command.option("--queue", &arguments.queue, "The LocalQueue to join, in each namespace")
      .type("NAME")
      .offers(Offer::LocalQueues)
      .showDefault();
  command.option("--over-quota", &arguments.overQuota, "Also charge what does not fit");
  command.option("--yes", &arguments.yes, "Carry out the plan, which is otherwise only shown");
  addOutput(command, arguments.output);
  command.example("See what could be adopted", "adopt -A");
  command.example("Charge one Job to a queue", "adopt job/train -n vision --queue gpus --yes");
}

}  // namespace muster::cli
