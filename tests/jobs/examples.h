#pragma once

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "base/yaml.h"
#include "jobs/placement.h"
#include "tests/jobs/job_builder.h"

namespace muster::test {

// The example of the adapter's kind, held, with a merge patch on top.
inline Json exampleOf(const jobs::Adapter& adapter, std::string_view patch = "{}") {
  const std::string_view framework = adapter.framework();
  std::ifstream file(fmt::format("{}/examples/kinds/{}.yaml", MUSTER_SOURCE_DIR,
                                 framework.substr(framework.rfind('/') + 1)));
  if (!file) throw std::runtime_error("no example is found; run this from the build folder");
  std::stringstream text;
  text << file.rdbuf();
  const auto documents = parseYaml(text.str(), true);
  Json object = documents->back().value;
  if (documents->size() > 1) {
    ensure(object, jobs::kReferencedSpec) = at(documents->front().value, "spec");
  }
  adapter.hold(object);
  applyMergePatch(object, json(patch));
  return object;
}

inline void carryOut(const jobs::Patch& patch, Json& object) {
  patch.edit ? patch.edit(object) : applyMergePatch(object, patch.body);
}

inline std::vector<jobs::Placement> placementsOf(const jobs::Job& job) {
  std::vector<jobs::Placement> all;
  all.reserve(job.podSets.size());
  for (const api::PodSet& podSet : job.podSets)
    all.push_back(jobs::placementOf(podSet.podTemplate));
  return all;
}

}  // namespace muster::test
