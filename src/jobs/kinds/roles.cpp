#include "jobs/kinds/roles.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/field_path.h"
#include "base/names.h"
#include "jobs/naming.h"
#include "jobs/reading.h"
#include "jobs/template_json.h"

namespace muster::jobs {
namespace {

constexpr std::size_t kMostPodSets = 18;

}  // namespace

Role& Roles::add(std::string_view name, std::int32_t count, const std::string& path) {
  return all.emplace_back(
      Role{lowerCase(name), count, path, Json(atPath(object, path), boost::json::storage_ptr())});
}

std::int32_t Roles::count(const std::string& path, std::int32_t otherwise) {
  const Json& given = atPath(object, path);
  const std::int32_t value = int32Or(given, otherwise);
  if (!given.is_null() && asInteger(given) != value) fault(path, "must be a whole number from 0");
  return value;
}

void Roles::fault(std::string_view path, std::string_view reason) {
  faults.push_back(fmt::format("{}: {}", path, reason));
}

std::vector<api::PodSet> Roles::podSets() {
  if (all.empty() && faults.empty()) fault("spec", "has no pod template");
  if (all.size() > kMostPodSets) {
    fault("spec", fmt::format("has {} pod templates, and a Workload holds at most {}", all.size(),
                              kMostPodSets));
    all.resize(kMostPodSets);
  }
  std::vector<api::PodSet> sets;
  for (const Role& role : all) {
    if (!isDnsLabel(role.name)) {
      fault(role.path, fmt::format("\"{}\" cannot name a pod set: use at most 63 letters, digits "
                                   "and '-'",
                                   role.name));
    } else if (std::ranges::count(sets, role.name, &api::PodSet::name) > 0) {
      fault(role.path, fmt::format("another pod set already has the name {}", role.name));
    }
    std::string problem;
    api::PodSet& podSet = sets.emplace_back(
        api::PodSet{role.name, api::readPodTemplate(role.podTemplate, problem), role.count});
    podSet.topologyRequest = topologyRequestOf(podSet.podTemplate, role.ranking);
    if (!role.podTemplate.is_object()) {
      fault(role.path, "must be a pod template");
    } else if (!problem.empty()) {
      faults.push_back(role.path + "." + problem);
    } else if (podSet.podTemplate.shape->containers.empty()) {
      fault(role.path + ".spec.containers", "must list at least one");
    }
  }
  return sets;
}

std::int32_t podsOfJob(Roles& roles, const std::string& spec) {
  const std::int32_t parallelism = roles.count(spec + ".parallelism");
  return std::min(parallelism, roles.count(spec + ".completions", parallelism));
}

void addJobSetRoles(Roles& roles, const std::string& spec) {
  const JsonArray& jobs = items(atPath(roles.object, spec + ".replicatedJobs"));
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const std::string job = fmt::format("{}.replicatedJobs[{}]", spec, index);
    const std::int32_t replicas = roles.count(job + ".replicas");
    roles.add(asText(at(jobs[index], "name")),
              product(replicas, podsOfJob(roles, job + ".template.spec")),
              job + ".template.spec.template");
    roles.all.back().ranking = {kCompletionIndex, "jobset.sigs.k8s.io/job-index", replicas};
  }
}

void addReplicaRoles(Roles& roles, const std::string& replicaSpecs,
                     const std::vector<std::string>& names) {
  const JsonObject& given = members(atPath(roles.object, replicaSpecs));
  // The operators take a role in any case.
  const auto isRole = [](std::string_view key, std::string_view name) {
    return lowerCase(key) == lowerCase(name);
  };
  for (const std::string& name : names) {
    for (const auto& entry : given) {
      if (!isRole(entry.key(), name)) continue;
      const std::string role = replicaSpecs + "." + std::string(entry.key());
      roles.add(name, roles.count(role + ".replicas"), role + ".template");
      roles.all.back().ranking = {"training.kubeflow.org/replica-index"};
    }
  }
  for (const auto& entry : given) {
    if (std::ranges::none_of(names, [&](const auto& name) { return isRole(entry.key(), name); })) {
      roles.fault(replicaSpecs + "." + std::string(entry.key()),
                  fmt::format("is not one of the roles {}", fmt::join(names, ", ")));
    }
  }
}

void addRayRoles(Roles& roles, const std::string& clusterSpec) {
  roles.add("head", 1, clusterSpec + ".headGroupSpec.template");
  const JsonArray& groups = items(atPath(roles.object, clusterSpec + ".workerGroupSpecs"));
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const std::string group = fmt::format("{}.workerGroupSpecs[{}]", clusterSpec, index);
    const std::string_view name = asText(at(groups[index], "groupName"));
    if (name == "head") roles.fault(group + ".groupName", "head is kept for the head group");
    roles.add(name, podsOfRayGroup(roles, group), group + ".template");
  }
}

std::int32_t podsOfRayGroup(Roles& roles, const std::string& group) {
  // KubeRay runs no fewer than the minimum.
  const std::int32_t replicas =
      std::max(roles.count(group + ".replicas"), roles.count(group + ".minReplicas", 0));
  return product(replicas, std::max(roles.count(group + ".numOfHosts"), 1));
}

}  // namespace muster::jobs
