#include "cli/audit/names.h"

#include <strings.h>

#include <algorithm>

#include "api/resource.h"

namespace muster::cli {

bool isNamed(const insight::WorkloadRecord& workload, const std::string& word) {
  const std::size_t slash = word.find('/');
  if (slash == std::string::npos) return word == workload.key.name;
  const std::string name = word.substr(slash + 1);
  const std::string kind = word.substr(0, word.find_first_of("./"));
  const auto isKind = [&](const std::string& wanted) {
    return strcasecmp(kind.c_str(), wanted.c_str()) == 0 ||
           strcasecmp(kind.c_str(), (wanted + "s").c_str()) == 0;
  };
  if (isKind(api::kWorkloads.kind)) return name == workload.key.name;
  return std::ranges::any_of(
      workload.owners, [&](const auto& owner) { return owner.name == name && isKind(owner.kind); });
}

bool goesBy(const insight::WorkloadRecord& workload, const std::string& word) {
  return isNamed(workload, word) ||
         std::ranges::count(workload.owners, word, &api::OwnerReference::name) > 0;
}

}  // namespace muster::cli
