#include "jobs/registry.h"

#include <fmt/format.h>

#include <algorithm>

#include "jobs/batch_job.h"
#include "jobs/gated/marks.h"
#include "jobs/kinds/kinds.h"

namespace muster::jobs {

const std::vector<const Adapter*>& allAdapters() {
  static const std::vector<const Adapter*> kAll = [] {
    std::vector<const Adapter*> all = {&batchJob(),   &jobSet(),          &trainJob(),
                                       &rayCluster(), &rayJob(),          &rayService(),
                                       &appWrapper(), &sparkApplication()};
    for (const Adapter* adapter : kubeflowJobs()) all.push_back(adapter);
    return all;
  }();
  return kAll;
}

std::vector<const Adapter*> enabledAdapters(const api::Config& config) {
  std::vector<const Adapter*> enabled;
  enabled.reserve(config.settings.jobKinds.size() + allAdapters().size());
  for (const api::JobKindSetting& setting : config.settings.jobKinds) {
    enabled.push_back(&customKind(setting));
  }
  for (const Adapter* adapter : allAdapters()) {
    const bool redefined =
        std::ranges::any_of(config.settings.jobKinds, [&](const api::JobKindSetting& setting) {
          return setting.group == adapter->resource().group &&
                 setting.kind == adapter->resource().kind;
        });
    if (!redefined &&
        std::ranges::count(config.integrations.frameworks, adapter->framework()) > 0) {
      enabled.push_back(adapter);
    }
  }
  return enabled;
}

std::vector<api::Resource> enabledKinds(const api::Config& config) {
  std::vector<api::Resource> kinds;
  for (const Adapter* adapter : enabledAdapters(config)) kinds.push_back(adapter->resource());
  for (const gated::Kind* kind :
       {&gated::kPod, &gated::kDeployment, &gated::kStatefulSet, &gated::kLeaderWorkerSet}) {
    if (kind->isEnabled(config)) kinds.push_back(kind->resource);
  }
  return kinds;
}

std::vector<std::string> externalKinds(const api::Config& config) {
  std::vector<std::string> kinds;
  for (const std::string_view name : config.integrations.externalFrameworks) {
    const std::size_t version = name.find('.') + 1;
    const std::size_t group = name.find('.', version) + 1;
    kinds.push_back(fmt::format("{}/{}/{}", name.substr(group),
                                name.substr(version, group - version - 1),
                                name.substr(0, version - 1)));
  }
  return kinds;
}

std::vector<std::string> ownerKinds(const api::Config& config) {
  std::vector<std::string> kinds = externalKinds(config);
  for (const Adapter* adapter : enabledAdapters(config)) {
    kinds.push_back(adapter->resource().apiVersion() + "/" + adapter->resource().kind);
  }
  return kinds;
}

}  // namespace muster::jobs
