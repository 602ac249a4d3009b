#include <fmt/format.h>

#include <algorithm>

#include "base/field_path.h"
#include "jobs/kinds/kinds.h"
#include "jobs/kinds/suspended_kind.h"
#include "jobs/reading.h"
#include "jobs/template_json.h"

namespace muster::jobs {
namespace {

std::string componentPath(std::size_t index) {
  return fmt::format("spec.components[{}]", index);
}

// The kinds whose pod sets the AppWrapper controller finds without being told.
void inferWrappedRoles(Roles& roles, const std::string& wrapped) {
  const Json& object = atPath(roles.object, wrapped);
  const std::string kind =
      fmt::format("{}/{}", asText(at(object, "apiVersion")), asText(at(object, "kind")));
  const std::string spec = wrapped + ".spec";
  if (kind == "v1/Pod") {
    roles.add("", 1, wrapped);
  } else if (kind == "batch/v1/Job") {
    roles.add("", podsOfJob(roles, spec), spec + ".template");
  } else if (kind == "apps/v1/Deployment" || kind == "apps/v1/StatefulSet") {
    roles.add("", roles.count(spec + ".replicas"), spec + ".template");
  } else if (kind == "jobset.x-k8s.io/v1alpha2/JobSet") {
    addJobSetRoles(roles, spec);
  } else if (kind == "kubeflow.org/v1/PyTorchJob") {
    addReplicaRoles(roles, spec + ".pytorchReplicaSpecs", {"Master", "Worker"});
  } else if (kind == "ray.io/v1/RayCluster") {
    addRayRoles(roles, spec);
  } else if (kind == "ray.io/v1/RayJob") {
    addRayRoles(roles, spec + ".rayClusterSpec");
  }
}

void addDeclaredRoles(Roles& roles, const std::string& component) {
  const JsonArray& declared = items(atPath(roles.object, component + ".podSets"));
  for (std::size_t index = 0; index < declared.size(); ++index) {
    const std::string podSet = fmt::format("{}.podSets[{}]", component, index);
    const std::string_view path = asText(at(declared[index], "path"));
    if (!path.starts_with("template") || !isFieldPath(path)) {
      roles.fault(podSet + ".path", "must be a path such as template.spec.template");
      continue;
    }
    roles.add("", roles.count(podSet + ".replicas"), fmt::format("{}.{}", component, path));
  }
}

// Kubernetes pulls an image each time if it has the tag `latest`, or neither a tag nor a digest.
bool isPulledAlways(std::string_view image) {
  const std::string_view name = image.substr(0, image.find('@'));
  const bool tagged = name.substr(name.rfind('/') + 1).find(':') != std::string_view::npos;
  return tagged ? name.ends_with(":latest") : !name.empty() && name == image;
}

// Kueue takes a Workload for an AppWrapper's only if its containers have just these fields, with
// their defaults. What changes the room that a pod needs is kept even so.
Json outlineOf(const Json& container, bool hostNetwork) {
  JsonObject outline{{"imagePullPolicy",
                      isPulledAlways(asText(at(container, "image"))) ? "Always" : "IfNotPresent"},
                     {"terminationMessagePath", "/dev/termination-log"},
                     {"terminationMessagePolicy", "File"}};
  for (const char* field :
       {"name", "image", "command", "args", "resources", "securityContext", "restartPolicy",
        "imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"}) {
    if (const Json& value = at(container, field); !value.is_null()) outline[field] = value;
  }
  const auto isOnHost = [&](const Json& port) {
    return hostNetwork || !at(port, "hostPort").is_null();
  };
  if (std::ranges::any_of(items(at(container, "ports")), isOnHost)) {
    outline["ports"] = at(container, "ports");
  }
  return outline;
}

void outlineContainers(Json& podTemplate) {
  const bool hostNetwork = isTrue(at(podTemplate, "spec", "hostNetwork"));
  editContainers(podTemplate, [&](Json& container) {
    if (container.is_object()) container = outlineOf(container, hostNetwork);
  });
}

class AppWrapper final : public SuspendedKind {
 public:
  AppWrapper()
      : SuspendedKind({"workload.codeflare.dev/appwrapper",
                       {"workload.codeflare.dev", "v1beta2", "AppWrapper", "appwrappers", true}}) {}

  bool wrapsOthers() const override { return true; }

 private:
  void addRoles(Roles& roles) const override {
    const Json& metadata = at(roles.object, "metadata");
    // A webhook sees the object before its name is generated.
    const std::string_view name =
        asText(at(metadata, at(metadata, "name").is_null() ? "generateName" : "name"));
    const JsonArray& components = items(at(roles.object, "spec", "components"));
    for (std::size_t index = 0; index < components.size(); ++index) {
      const std::size_t first = roles.all.size();
      if (items(at(components[index], "podSets")).empty()) {
        inferWrappedRoles(roles, componentPath(index) + ".template");
      } else {
        addDeclaredRoles(roles, componentPath(index));
      }
      const JsonArray& infos = items(at(components[index], "podSetInfos"));
      for (std::size_t number = first; number < roles.all.size(); ++number) {
        Role& role = roles.all[number];
        role.name = fmt::format("{}-{}", name, number);
        if (!role.podTemplate.is_object()) continue;
        for (const char* ofAPod : {"apiVersion", "kind"})
          role.podTemplate.get_object().erase(ofAPod);
        outlineContainers(role.podTemplate);
        if (const Json* info = infos.if_contains(number - first)) {
          addFlatPlacement(role.podTemplate, *info);
        }
      }
    }
  }

  void readState(const Json& object, Job& job) const override {
    const Json& status = at(object, "status");
    const std::string_view phase = asText(at(status, "phase"));
    job.podsReady = holdingCondition(status, "PodsReady") != nullptr;
    job.reportsPods = holdingCondition(status, "QuotaReserved") != nullptr;
    if (phase == "Succeeded") job.ending = Ending{true, "The AppWrapper has succeeded"};
    if (phase == "Failed" && holdingCondition(status, "ResourcesDeployed") == nullptr) {
      job.ending = Ending{false, "The AppWrapper has failed"};
    }
  }

  // The wrapped objects cannot change. The controller adds `podSetInfos` to them as it creates
  // them.
  void place(Json& object, const Placing& placing) const override {
    const std::size_t components = items(at(object, "spec", "components")).size();
    for (std::size_t index = 0; index < components; ++index) {
      JsonArray infos;
      for (std::size_t number = 0; placing.starting && number < placing.roles.size(); ++number) {
        const std::string& path = placing.roles[number].path;
        if (!path.starts_with(componentPath(index))) continue;
        infos.push_back(
            flatPlacement(beyond(placing.placements[number], placementIn(atPath(object, path)))));
      }
      JsonObject* component = ensurePath(object, componentPath(index))->if_object();
      if (component == nullptr) continue;
      component->erase("podSetInfos");
      if (!infos.empty()) (*component)["podSetInfos"] = std::move(infos);
    }
  }
};

}  // namespace

const Adapter& appWrapper() {
  static const AppWrapper kAdapter;
  return kAdapter;
}

}  // namespace muster::jobs
