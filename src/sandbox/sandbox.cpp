#include "sandbox/sandbox.h"

#include <fmt/core.h>
#include <unistd.h>

#include "sandbox/control.h"
#include "sandbox/supervisor.h"
#include "sandbox/workers.h"

namespace muster::sandbox {
namespace {

Result<Plan> planOfRunning(const Folder& folder) {
  if (isUp(folder)) return readPlan(folder);
  return Error{fmt::format("no sandbox is up in {}; start one with `muster sandbox up`",
                           folder.root().string())};
}

Result<Component> findComponent(const Folder& folder, const std::string& name) {
  const auto plan = planOfRunning(folder);
  if (!plan) return plan.error();
  std::string names;
  for (const Component& component : plan->components) {
    if (component.name == name) return component;
    names += (names.empty() ? "" : ", ") + component.name;
  }
  return Error{fmt::format("this sandbox has no component \"{}\"; it has {}", name, names)};
}

Json describeComponent(const Folder& folder, const Component& component, const Run& run) {
  const bool running = isAlive(run.process);
  return JsonObject{{"name", component.name},
                    {"running", running},
                    {"pid", running ? Json(run.process.pid) : Json()},
                    {"port", component.port != 0 ? Json(component.port) : Json()},
                    {"ending", run.ending},
                    {"log", folder.log(component.name).string()}};
}

}  // namespace

bool isUp(const Folder& folder) {
  return folder.holdsSandbox() && isAlive(readRuns(folder)[kSupervisor].process);
}

Result<> down(const Folder& folder) {
  if (!folder.holdsSandbox()) return {};
  auto ended = endAll(folder);
  if (ended) ended = takeWorkersDown(folder);
  if (ended) folder.remove();
  return ended;
}

Result<Json> status(const Folder& folder) {
  const auto plan = planOfRunning(folder);
  if (!plan) return plan.error();
  Runs runs = readRuns(folder);
  JsonArray components;
  for (const Component& component : plan->components) {
    components.push_back(describeComponent(folder, component, runs[component.name]));
  }
  JsonArray workers;
  for (const Folder& worker : workersOf(folder)) workers.emplace_back(worker.root().string());
  return Json(JsonObject{{"dir", folder.root().string()},
                         {"server", plan->server},
                         {"kubeconfig", folder.kubeconfig().string()},
                         {"kubectl", (folder.bin() / "kubectl").string()},
                         {"supervisorPid", runs[kSupervisor].process.pid},
                         {"components", std::move(components)},
                         {"workers", std::move(workers)}});
}

Result<> start(const Folder& folder, const std::string& component) {
  const auto found = findComponent(folder, component);
  if (!found) return found.error();
  return startComponents(folder, {*found});
}

Result<> stop(const Folder& folder, const std::string& component) {
  if (const auto found = findComponent(folder, component); !found) return found.error();
  unlink(folder.wanted(component).c_str());
  return endProcess(readRuns(folder)[component].process, std::chrono::seconds(30));
}

}  // namespace muster::sandbox
