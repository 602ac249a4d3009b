#include "jobs/registry.h"

#include <algorithm>

#include "jobs/batch_job.h"

namespace muster::jobs {

const std::vector<const Adapter*>& allAdapters() {
  static const std::vector<const Adapter*> kAll = {&batchJob()};
  return kAll;
}

std::vector<const Adapter*> enabledAdapters(const api::Config& config) {
  std::vector<const Adapter*> enabled;
  for (const Adapter* adapter : allAdapters()) {
    if (std::ranges::count(config.integrations.frameworks, adapter->framework()) > 0) {
      enabled.push_back(adapter);
    }
  }
  return enabled;
}

}  // namespace muster::jobs
