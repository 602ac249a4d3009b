#include <fmt/format.h>

#include <algorithm>

#include "base/field_path.h"
#include "base/patch.h"
#include "base/scan.h"
#include "jobs/kinds/kinds.h"
#include "jobs/kinds/suspended_kind.h"
#include "jobs/naming.h"
#include "jobs/reading.h"
#include "jobs/template_json.h"

namespace muster::jobs {
namespace {

// The JVM's "512m" is 512Mi, and Spark reads a bare number as MiB.
Json sparkMemory(const Json& given) {
  const std::string text = lowerCase(asText(given));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  std::string_view unit = std::string_view(text).substr(digits);
  if (unit == "b") return Json(text.substr(0, digits));
  if (unit.ends_with('b')) unit.remove_suffix(1);
  const std::size_t power = std::string_view("kmgtp").find(unit.empty() ? 'm' : unit.front());
  if (digits == 0 || unit.size() > 1 || power == std::string_view::npos) return given;
  return Json(fmt::format("{}{}i", text.substr(0, digits), "KMGTP"[power]));
}

// Spark asks Kubernetes for VENDOR/NAME, given spark.ROLE.resource.NAME.amount and .vendor.
std::vector<std::pair<std::string, std::string>> configuredDevices(Roles& roles, const Json& conf,
                                                                   const std::string& role) {
  constexpr std::string_view kAmount = ".amount";
  const std::string prefix = fmt::format("spark.{}.resource.", role);
  std::vector<std::pair<std::string, std::string>> keysAndResources;
  for (const auto& entry : members(conf)) {
    std::string_view name = entry.key();
    if (!takePrefix(name, prefix) || !name.ends_with(kAmount)) continue;
    name.remove_suffix(kAmount.size());
    const auto vendor = asText(at(conf, fmt::format("{}{}.vendor", prefix, name)));
    if (vendor.empty()) {
      roles.fault(fmt::format("spec.sparkConf[{}{}.vendor]", prefix, name),
                  "is required with an amount in a queued application");
      continue;
    }
    keysAndResources.emplace_back(std::string(entry.key()), fmt::format("{}/{}", vendor, name));
  }
  return keysAndResources;
}

// Later calls outrank earlier ones, as a role's fields do sparkConf.
void addSparkResources(Roles& roles, const std::string& name, Json& container) {
  const auto set = [&](const std::string& path, const char* list, std::string_view resource,
                       const Json& given) {
    if (given.is_null()) return;
    Json amount = resource == "memory" ? sparkMemory(given) : given;
    if (!Quantity::fromJson(amount)) return roles.fault(path, "must be an amount");
    ensure(container, "resources", list, resource) = std::move(amount);
  };
  const Json& conf = at(roles.object, "spec", "sparkConf");
  const auto fromConf = [&](const std::string& key, const char* list, std::string_view resource) {
    set(fmt::format("spec.sparkConf[{}]", key), list, resource, at(conf, key));
  };
  const auto fromField = [&](const char* field, const char* list, std::string_view resource) {
    const std::string path = fmt::format("spec.{}.{}", name, field);
    set(path, list, resource, atPath(roles.object, path));
  };
  fromConf(fmt::format("spark.{}.cores", name), "requests", "cpu");
  fromField("cores", "requests", "cpu");
  fromConf(fmt::format("spark.kubernetes.{}.request.cores", name), "requests", "cpu");
  fromField("coreRequest", "requests", "cpu");
  fromConf(fmt::format("spark.kubernetes.{}.limit.cores", name), "limits", "cpu");
  fromField("coreLimit", "limits", "cpu");
  fromConf(fmt::format("spark.{}.memory", name), "requests", "memory");
  fromField("memory", "requests", "memory");
  fromField("memoryLimit", "limits", "memory");
  for (const auto& [key, resource] : configuredDevices(roles, conf, name)) {
    fromConf(key, "limits", resource);
  }
  // Which of the two a pod gets depends on the operator's webhook, so the larger is charged.
  const Json& gpu = at(roles.object, "spec", name, "gpu");
  const std::string_view resource = asText(at(gpu, "name"));
  const auto configured = Quantity::fromJson(at(container, "resources", "limits", resource));
  const auto own = Quantity::fromJson(at(gpu, "quantity"));
  if (!resource.empty() && !(configured && own && *own < *configured)) {
    fromField("gpu.quantity", "limits", resource);
  }
}

JsonArray& listIn(Json& podTemplate, const char* name) {
  Json& list = ensure(podTemplate, "spec", name);
  return list.is_array() ? list.get_array() : list.emplace_array();
}

// The pod that the operator makes of a role's template and fields.
void addSparkRole(Roles& roles, const std::string& name, std::int32_t count) {
  const std::string path = "spec." + name;
  const std::string file = fmt::format("spark.kubernetes.{}.podTemplateFile", name);
  if (!at(roles.object, "spec", "sparkConf", file).is_null()) {
    roles.fault(fmt::format("spec.sparkConf[{}]", file),
                fmt::format("is unsupported in a queued application; use {}.template", path));
  }
  const Json& role = atPath(roles.object, path);
  Json pod(at(role, "template"), boost::json::storage_ptr());
  JsonArray& containers = listIn(pod, "containers");
  const Json mainName("spark-kubernetes-" + name);
  if (containers.empty()) ensure(containers.emplace_back(nullptr), "name") = mainName;
  auto* main = std::ranges::find_if(
      containers, [&](const Json& container) { return at(container, "name") == mainName; });
  addSparkResources(roles, name, main == containers.end() ? containers.front() : *main);
  for (const auto& [from, to] :
       {std::pair("sidecars", "containers"), {"initContainers", "initContainers"}}) {
    for (const Json& container : items(at(role, from))) listIn(pod, to).push_back(container);
  }
  for (const char* field : {"affinity", "priorityClassName"}) {
    if (!at(role, field).is_null()) ensure(pod, "spec", field) = at(role, field);
  }
  addFlatPlacement(pod, at(roles.object, "spec"));
  addFlatPlacement(pod, role);
  roles.add(name, count, path).podTemplate = std::move(pod);
}

// Only a role's template can hold scheduling gates, and a template needs a container.
void placeGates(Json& stored, const Role& role, const Placement& wanted) {
  const JsonObject flat = flatPlacement({.schedulingGates = wanted.schedulingGates});
  const Json gates = at(Json(flat), "schedulingGates");
  if (items(gates) == items(at(stored, "template", "spec", "schedulingGates"))) return;
  Json& spec = ensure(stored, "template", "spec");
  applyMergePatch(spec, JsonObject{{"schedulingGates", gates}});
  if (!items(at(spec, "containers")).empty()) return;
  ensure(ensure(spec, "containers").emplace_array().emplace_back(nullptr), "name") =
      at(items(at(role.podTemplate, "spec", "containers")).front(), "name");
}

class SparkApplication final : public SuspendedKind {
 public:
  SparkApplication()
      : SuspendedKind({.framework = "sparkoperator.k8s.io/sparkapplication",
                       .resource = {"sparkoperator.k8s.io", "v1beta2", "SparkApplication",
                                    "sparkapplications", true},
                       .podLabel = "sparkoperator.k8s.io/app-name"}) {}

  // Its executors belong to the driver's pod.
  bool wrapsOthers() const override { return true; }

 private:
  void addRoles(Roles& roles) const override {
    const Json& spec = at(roles.object, "spec");
    if (const std::string_view mode = asText(at(spec, "mode"));
        !mode.empty() && mode != "cluster") {
      roles.fault("spec.mode", "must be cluster in a queued application");
    }
    if (isTrue(at(spec, "dynamicAllocation", "enabled"))) {
      roles.fault("spec.dynamicAllocation.enabled", "is unsupported in a queued application");
    }
    if (lowerCase(asText(at(spec, "sparkConf", "spark.dynamicAllocation.enabled"))).find("true") !=
        std::string::npos) {
      roles.fault("spec.sparkConf[spark.dynamicAllocation.enabled]",
                  "is unsupported in a queued application");
    }
    addSparkRole(roles, "driver", 1);
    const Json& instances = at(spec, "sparkConf", "spark.executor.instances");
    const auto configured = parseCount(asText(instances));
    if (!configured && !instances.is_null()) {
      roles.fault("spec.sparkConf[spark.executor.instances]", "must be a whole number from 0");
    }
    addSparkRole(roles, "executor", roles.count("spec.executor.instances", configured.value_or(0)));
  }

  void readState(const Json& object, Job& job) const override {
    const Json& application = at(object, "status", "applicationState");
    const std::string_view state = asText(at(application, "state"));
    const auto executors =
        std::ranges::count_if(members(at(object, "status", "executorState")), [](const auto& each) {
          return asText(each.value()) == "RUNNING" || asText(each.value()) == "COMPLETED";
        });
    job.reportsPods = state == "RUNNING";
    job.podsReady = job.reportsPods && executors >= job.podSets.back().count;
    if (state == "COMPLETED" || state == "FAILED" || state == "SUBMISSION_FAILED") {
      job.ending =
          Ending{state == "COMPLETED", std::string(asText(at(application, "errorMessage")))};
    }
  }

  // The operator refuses a node selector for the whole application beside one for a role, so a
  // start moves it into the roles.
  void place(Json& object, const Placing& placing) const override {
    if (!at(object, "spec").is_object()) return;
    ensure(object, "spec").get_object().erase("nodeSelector");
    for (std::size_t index = 0; index < placing.roles.size(); ++index) {
      Json& role = *ensurePath(object, placing.roles[index].path);
      const JsonObject own =
          flatPlacement(beyond(placing.placements[index], placementIn(at(role, "template"))));
      JsonObject changes;
      for (const char* name : {"labels", "annotations", "nodeSelector", "tolerations"}) {
        if (role.is_object()) role.get_object().erase(name);
        if (const Json* value = own.if_contains(name)) changes[name] = *value;
      }
      applyMergePatch(role, changes);
      placeGates(role, placing.roles[index], placing.placements[index]);
    }
  }
};

}  // namespace

const Adapter& sparkApplication() {
  static const SparkApplication kAdapter;
  return kAdapter;
}

}  // namespace muster::jobs
