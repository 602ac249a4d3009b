#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "base/field_path.h"
#include "jobs/kinds/kinds.h"
#include "jobs/kinds/suspended_kind.h"
#include "jobs/naming.h"
#include "jobs/reading.h"
#include "jobs/slices.h"

namespace muster::jobs {
namespace {

constexpr const char* kSubmitterPath = "spec.submitterPodTemplate";

JsonObject cpuAndMemory(const char* cpu, const char* memory) {
  return {{"cpu", cpu}, {"memory", memory}};
}

Json rayContainer(const char* name, JsonObject requests, JsonObject limits) {
  Json container = JsonObject{{"name", name}};
  ensure(container, "resources", "requests") = std::move(requests);
  ensure(container, "resources", "limits") = std::move(limits);
  return container;
}

Json submitterContainer() {
  return rayContainer("ray-job-submitter", cpuAndMemory("500m", "200Mi"), cpuAndMemory("1", "1Gi"));
}

// What KubeRay runs for a RayJob that gives no template.
Json defaultSubmitter(const Json& head) {
  Json container = submitterContainer();
  ensure(container, "image") = asText(atPath(head, "spec.containers[0].image"));
  Json podTemplate;
  ensure(podTemplate, "spec", "containers").emplace_array().push_back(std::move(container));
  ensure(podTemplate, "spec", "restartPolicy") = "Never";
  return podTemplate;
}

void addToHead(Roles& roles, Json container) {
  Json& head = roles.all.front().podTemplate;
  if (items(at(head, "spec", "containers")).empty()) return;
  ensure(head, "spec", "containers").get_array().push_back(std::move(container));
}

// The job that cleans up Redis runs in the head's place.
void coverRedisCleanup(Json& head) {
  if (atPath(head, "spec.containers[0]").is_null()) return;
  Json& resources = *ensurePath(head, "spec.containers[0].resources");
  for (const auto& [name, least] : {std::pair("cpu", "200m"), {"memory", "256Mi"}}) {
    const Json& request = at(resources, "requests", name);
    const Json& given = request.is_null() ? at(resources, "limits", name) : request;
    const auto amount = Quantity::fromJson(given);
    if (given.is_null() || (amount && *amount < *Quantity::parse(least))) {
      ensure(resources, "requests", name) = least;
    }
  }
}

// A kind that holds the spec of a Ray cluster.
class RayKind : public SuspendedKind {
 public:
  RayKind(const char* kind, const char* clusterSpec, const char* suspend, const char* podLabel = "")
      : SuspendedKind({"ray.io/" + lowerCase(kind),
                       {"ray.io", "v1", kind, lowerCase(kind) + "s", true},
                       suspend,
                       podLabel}),
        clusterSpec_(clusterSpec) {}

  bool canBeElastic() const final { return true; }

  std::vector<std::string> validate(const Json& object, const Json* old) const override {
    std::vector<std::string> faults = SuspendedKind::validate(object, old);
    if (isTrue(at(atPath(object, clusterSpec_), "enableInTreeAutoscaling")) &&
        !asksToBeElastic(api::readMetadata(object))) {
      faults.push_back(fmt::format("{}.enableInTreeAutoscaling: needs the annotation {}: \"true\"",
                                   clusterSpec_, api::annotations::kElasticJob));
    }
    return faults;
  }

 protected:
  void addRoles(Roles& roles) const override {
    addRayRoles(roles, clusterSpec_);
    const Json& cluster = atPath(roles.object, clusterSpec_);
    if (!at(cluster, "gcsFaultToleranceOptions").is_null() ||
        lowerCase(asText(at(roles.object, "metadata", "annotations", "ray.io/ft-enabled"))) ==
            "true") {
      coverRedisCleanup(roles.all.front().podTemplate);
    }
    if (!isTrue(at(cluster, "enableInTreeAutoscaling"))) return;
    Json autoscaler =
        rayContainer("autoscaler", cpuAndMemory("500m", "512Mi"), cpuAndMemory("500m", "512Mi"));
    if (const Json& given = at(cluster, "autoscalerOptions", "resources"); !given.is_null()) {
      ensure(autoscaler, "resources") = given;
    }
    addToHead(roles, std::move(autoscaler));
  }

 private:
  std::string clusterSpec_;
};

class RayCluster final : public RayKind {
 public:
  RayCluster() : RayKind("RayCluster", "spec", "spec.suspend", "ray.io/cluster") {}

 private:
  void readState(const Json& object, Job& job) const override {
    job.podsReady = job.reportsPods = asText(at(object, "status", "state")) == "ready";
  }
};

// A kind whose controller makes RayClusters of its spec. Ray's autoscaler resizes those and not the
// spec, so an elastic job that runs takes its counts from them.
class RayClusterOwner : public RayKind {
 public:
  // `clusterNames` are the paths in the status that name its clusters.
  RayClusterOwner(const char* kind, const char* clusterSpec, const char* suspend,
                  std::vector<const char*> clusterNames)
      : RayKind(kind, clusterSpec, suspend),
        suspendPath_(suspend),
        clusterNames_(std::move(clusterNames)) {}

  std::vector<api::Resource> referencedKinds() const final { return {rayCluster().resource()}; }

  std::vector<Reference> referencesOf(const Json& object) const final {
    std::vector<Reference> clusters;
    if (asText(at(object, "metadata", "annotations", api::annotations::kElasticJob)) != "true" ||
        isTrue(atPath(object, suspendPath_))) {
      return clusters;
    }
    for (const char* path : clusterNames_) {
      const std::string name(asText(atPath(object, path)));
      if (!name.empty()) clusters.push_back({"RayCluster", name, path});
    }
    return clusters;
  }

  Json extractOf(const Json& cluster) const final {
    const api::ObjectMeta meta = api::readMetadata(cluster);
    const Json& head = at(cluster, "spec", "headGroupSpec", "template");
    if (meta.controller() == nullptr || meta.controller()->kind != resource().kind ||
        at(head, "metadata", "annotations", kSliceName).is_null()) {
      return {};
    }
    Json extract;
    ensure(extract, "generation") = meta.generation;
    Roles roles(cluster);
    const JsonArray& groups = items(at(cluster, "spec", "workerGroupSpecs"));
    for (std::size_t index = 0; index < groups.size(); ++index) {
      ensure(extract, "pods", lowerCase(asText(at(groups[index], "groupName")))) =
          podsOfRayGroup(roles, fmt::format("spec.workerGroupSpecs[{}]", index));
    }
    return extract;
  }

 protected:
  void addRoles(Roles& roles) const override {
    RayKind::addRoles(roles);
    const std::vector<Reference> clusters = referencesOf(roles.object);
    if (clusters.empty()) return;
    for (Role& role : roles.all) {
      std::int64_t total = 0;
      for (const Reference& cluster : clusters) {
        total += int32Or(at(roles.object, cluster.member, "pods", role.name), role.count);
      }
      role.count = static_cast<std::int32_t>(std::min<std::int64_t>(total, INT32_MAX));
    }
  }

  std::string countsVersionOf(const Json& object) const {
    std::string version;
    for (const Reference& cluster : referencesOf(object)) {
      version +=
          fmt::format("/{}/{}", cluster.name, serialize(at(object, cluster.member, "generation")));
    }
    return version;
  }

 private:
  const char* suspendPath_;
  std::vector<const char*> clusterNames_;
};

class RayService final : public RayClusterOwner {
 public:
  RayService()
      : RayClusterOwner("RayService", "spec.rayClusterConfig", "spec.rayClusterConfig.suspend",
                        {"status.activeServiceStatus.rayClusterName",
                         "status.pendingServiceStatus.rayClusterName"}) {}

 private:
  void readState(const Json& object, Job& job) const override {
    job.countsVersion = countsVersionOf(object);
    job.podsReady = job.reportsPods = holdingCondition(at(object, "status"), "Ready") != nullptr;
  }
};

class RayJob final : public RayClusterOwner {
 public:
  RayJob()
      : RayClusterOwner("RayJob", "spec.rayClusterSpec", "spec.suspend",
                        {"status.rayClusterName"}) {}

  bool runsElsewhere(const Json& object) const override {
    return !members(at(object, "spec", "clusterSelector")).empty();
  }

  std::vector<std::string> validate(const Json& object, const Json* old) const override {
    std::vector<std::string> faults = RayKind::validate(object, old);
    if (!isTrue(at(object, "spec", "shutdownAfterJobFinishes"))) {
      faults.emplace_back(
          "spec.shutdownAfterJobFinishes: must be true, or KubeRay cannot suspend the job");
    }
    return faults;
  }

 private:
  void addRoles(Roles& roles) const override {
    RayClusterOwner::addRoles(roles);
    const std::string_view mode = asText(at(roles.object, "spec", "submissionMode"));
    if (mode == "SidecarMode") addToHead(roles, submitterContainer());
    if (!mode.empty() && mode != "K8sJobMode") return;
    Role& submitter = roles.add("submitter", 1, kSubmitterPath);
    if (submitter.podTemplate.is_null()) {
      submitter.podTemplate = defaultSubmitter(roles.all.front().podTemplate);
    }
  }

  void readState(const Json& object, Job& job) const override {
    job.countsVersion = countsVersionOf(object);
    const Json& status = at(object, "status");
    const std::string_view deployment = asText(at(status, "jobDeploymentStatus"));
    job.podsReady = asText(at(status, "rayClusterStatus", "state")) == "ready";
    job.reportsPods = !deployment.empty() && deployment != "Suspended";
    // KubeRay never looks again at a job that has failed validation.
    if (deployment == "Complete" || deployment == "Failed" || deployment == "ValidationFailed") {
      job.ending = Ending{asText(at(status, "jobStatus")) == "SUCCEEDED",
                          std::string(asText(at(status, "message")))};
    }
  }

  void place(Json& object, const Placing& placing) const override {
    RayKind::place(object, placing);
    if (placing.starting || placing.roles.empty()) return;
    if (atPath(object, kSubmitterPath) == defaultSubmitter(placing.roles.front().podTemplate)) {
      ensure(object, "spec").get_object().erase("submitterPodTemplate");
    }
  }
};

}  // namespace

const Adapter& rayCluster() {
  static const RayCluster kAdapter;
  return kAdapter;
}

const Adapter& rayJob() {
  static const RayJob kAdapter;
  return kAdapter;
}

const Adapter& rayService() {
  static const RayService kAdapter;
  return kAdapter;
}

}  // namespace muster::jobs
