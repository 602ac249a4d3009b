#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/checks.h"

namespace muster::multikueue {

bool dispatches(const api::AdmissionCheck& check);

// Each gives null for a name that is not there.
struct Catalog {
  std::function<std::shared_ptr<const api::MultiKueueConfig>(const std::string&)> config;
  std::function<std::shared_ptr<const api::MultiKueueCluster>(const std::string&)> cluster;
};

Result<std::shared_ptr<const api::MultiKueueConfig>> configOf(const api::AdmissionCheck& check,
                                                              const Catalog& catalog);
// The check's condition Active, from what its clusters' own conditions say.
api::Condition activityOf(const api::AdmissionCheck& check, const Catalog& catalog);

}  // namespace muster::multikueue
