#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/config.h"
#include "cli/doctor/doctor.h"
#include "install/manifests.h"
#include "kube/session.h"

namespace muster::controllers {
class ControlPlane;
}

namespace muster::cli::doctor {

struct Finding {
  enum class State { Ok, Warning, Broken, Skipped };

  std::string link;
  State state = State::Ok;
  std::string detail;
  // What to do about a warning or a broken link.
  std::string remedy;
};

// Each check appends what it finds. One that cannot look says so, and gives no verdict.
struct Visit {
  const DoctorArguments& arguments;
  kube::Session& session;
  // Absent if muster is not installed.
  std::optional<api::Config> config;
  std::vector<Finding> findings;
  // Where the chart runs the metrics APIs on their own, their configuration.
  std::optional<api::Config> metricsPart;

  const std::optional<api::Config>& metricsConfig() const {
    return metricsPart ? metricsPart : config;
  }

  void ok(std::string link, std::string detail) {
    findings.push_back({std::move(link), Finding::State::Ok, std::move(detail)});
  }
  void skip(std::string link, std::string why) {
    findings.push_back({std::move(link), Finding::State::Skipped, std::move(why)});
  }
  void warn(std::string link, std::string detail, std::string remedy) {
    findings.push_back(
        {std::move(link), Finding::State::Warning, std::move(detail), std::move(remedy)});
  }
  void broken(std::string link, std::string detail, std::string remedy) {
    findings.push_back(
        {std::move(link), Finding::State::Broken, std::move(detail), std::move(remedy)});
  }
};

// Null if it has none of that type.
const Json& conditionOf(const Json& object, std::string_view type);

// The names of objects, by what they have in common.
using Groups = std::map<std::string, std::vector<std::string>>;
std::string listOf(const std::vector<std::string>& names);

// The installation, its CRDs and its webhooks. It sets `config`. Before a switch from Kueue, or
// with a configuration that is only proposed, it also rehearses.
void checkInstallation(Visit& visit, const std::optional<install::Options>& proposed);
// Runs the controllers without their writes, to see which running jobs they would stop.
void rehearse(Visit& visit, const api::Config& config);
// What is in use and is not supported. The first reads the cluster; `plane` has read it.
void checkSupport(Visit& visit, const api::Config& config);
void checkSupport(Visit& visit, const api::Config& config, const controllers::ControlPlane& plane);
// Prometheus, the exporter and its labels.
void checkSeries(Visit& visit);
// The APIServices, and each HPA.
void checkConsumers(Visit& visit);

}  // namespace muster::cli::doctor
