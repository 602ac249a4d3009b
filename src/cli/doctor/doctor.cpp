#include "cli/doctor/doctor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/doctor/checks.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "net/log.h"

namespace muster::cli {
namespace doctor {
namespace {

const char* stateName(const Finding& finding) {
  constexpr std::array kNames{"OK", "Warning", "Broken", "Skipped"};
  return kNames.at(static_cast<std::size_t>(finding.state));
}

std::string formatFindings(const std::vector<Finding>& findings, const std::string& output) {
  std::vector<Row> rows = {{"LINK", "STATE", "DETAIL"}};
  JsonArray list;
  for (const Finding& each : findings) {
    rows.push_back({each.link, stateName(each), each.detail});
    if (!each.remedy.empty()) rows.push_back({"", "", "To mend: " + each.remedy});
    list.push_back(JsonObject{{"link", each.link},
                              {"state", stateName(each)},
                              {"detail", each.detail},
                              {"remedy", each.remedy}});
  }
  if (output != "json" && output != "yaml") return formatTable(rows);
  Json document;
  ensure(document, "findings") = std::move(list);
  return formatDocument(document, output);
}

bool checkApiServer(Visit& visit) {
  const std::string& server = visit.session.access().server;
  const kube::Reply reply = visit.session.get("/api", std::chrono::seconds(15));
  if (reply.ok()) {
    visit.ok("API server", server + " answers");
  } else {
    visit.broken("API server", kube::describe(reply),
                 "check the kubeconfig, and the way to " + server);
  }
  return reply.ok();
}

}  // namespace

std::string listOf(const std::vector<std::string>& names) {
  return fmt::format("{}", fmt::join(names, ", "));
}

const Json& conditionOf(const Json& object, std::string_view type) {
  static const Json kNone;
  for (const Json& condition : items(at(object, "status", "conditions"))) {
    if (asText(at(condition, "type")) == type) return condition;
  }
  return kNone;
}

}  // namespace doctor

Outcome doctorCommand(const DoctorArguments& arguments) {
  const auto file = readConfig(arguments.configFile);
  if (!file) return badInput(file.error());
  std::optional<install::Options> proposed;
  if (!arguments.configFile.empty()) proposed = {.config = file->config, .configText = file->text};
  auto access = kube::loadClusterAccess(arguments.access);
  if (!access) return badInput(access.error());
  log::setLevel(log::Level::Off);
  kube::Session session(*std::move(access));
  doctor::Visit visit{arguments, session};
  if (doctor::checkApiServer(visit)) {
    doctor::checkInstallation(visit, proposed);
    doctor::checkSeries(visit);
    doctor::checkConsumers(visit);
  }
  fmt::print("{}", doctor::formatFindings(visit.findings, arguments.output));
  const auto first =
      std::ranges::find(visit.findings, doctor::Finding::State::Broken, &doctor::Finding::state);
  if (first == visit.findings.end()) return {};
  return failed({"the first broken link is: " + first->link});
}

void declareDoctor(Command& root) {
  Command& command =
      root.command("doctor", "Check the installation, each HPA, or a switch from Kueue");
  DoctorArguments& arguments = command.runs(doctorCommand);
  addAccess(command, arguments.access);
  command.option("-n,--namespace", &arguments.ns, "Check only this namespace's pods and HPAs")
      .offers(Offer::Namespaces);
  command
      .option("--prometheus-url", &arguments.prometheusUrl, "Where Prometheus is, seen from here")
      .type("URL");
  command
      .option("--config", &arguments.configFile,
              "Show what this configuration would stop or not support")
      .type("FILE");
  addOutput(command, arguments.output);
  command.example("Check everything", "doctor");
  command.example("Try a configuration before it is installed", "doctor --config settings.yaml");
}

}  // namespace muster::cli
