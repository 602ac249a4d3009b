#include "api/disruption_budget.h"

#include "api/tables/tables.h"

namespace muster::api {

PodDisruptionBudget readPodDisruptionBudget(const Json& object) {
  PodDisruptionBudget budget{.metadata = readMetadata(object)};
  std::string problem;
  if (const Json& selector = at(object, "spec", "selector"); !selector.is_null()) {
    schema::readPart(schema::kLabelSelector, selector, "spec.selector", budget.selector.emplace(),
                     problem);
  }
  const Json& status = at(object, "status");
  const bool current =
      asInteger(at(status, "observedGeneration")).value_or(0) >= budget.metadata.generation;
  if (current && problem.empty()) {
    budget.disruptionsAllowed =
        static_cast<std::int32_t>(asInteger(at(status, "disruptionsAllowed")).value_or(0));
  }
  return budget;
}

}  // namespace muster::api
