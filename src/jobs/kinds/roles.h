#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/job.h"
#include "jobs/topology.h"

namespace muster::jobs {

// One pod set of a job, as its JSON gives it.
struct Role {
  std::string name;
  std::int32_t count = 1;
  // Where the job keeps the template.
  std::string path;
  // As the pods will be, with what the job's controller adds.
  Json podTemplate;
  Ranking ranking;
};

// Collects the roles of one job, and the faults on the way to them.
class Roles {
 public:
  explicit Roles(const Json& job) : object(job) {}

  // Adds the role whose template lies at `path`. The reference lasts until the next call.
  Role& add(std::string_view name, std::int32_t count, const std::string& path);
  // The count at a path. Anything there but a whole number from 0 is a fault.
  std::int32_t count(const std::string& path, std::int32_t otherwise = 1);
  void fault(std::string_view path, std::string_view reason);

  // Reads the templates, and adds what would make a Workload of them invalid to the faults.
  std::vector<api::PodSet> podSets();

  const Json& object;
  std::vector<Role> all;
  // Each as "path: reason".
  std::vector<std::string> faults;
};

// These add the roles of a spec that lies at a path, so that a wrapped job reads like a bare one.
void addJobSetRoles(Roles& roles, const std::string& spec);
void addReplicaRoles(Roles& roles, const std::string& replicaSpecs,
                     const std::vector<std::string>& names);
void addRayRoles(Roles& roles, const std::string& clusterSpec);
// How many pods a batch/v1 JobSpec runs at once.
std::int32_t podsOfJob(Roles& roles, const std::string& spec);
std::int32_t podsOfRayGroup(Roles& roles, const std::string& group);

}  // namespace muster::jobs
