#pragma once

#include <vector>

#include "api/resource.h"
#include "base/json.h"

namespace muster::api {

// A kind that muster uses and that another project may already have defined in the cluster.
struct SharedKind {
  Resource resource;
  // A whole CustomResourceDefinition.
  Json definition;
  // Only muster's own autoscaler reads it.
  bool forAutoscaler = false;

  std::string crdName() const { return resource.plural + "." + resource.group; }
};

std::vector<SharedKind> sharedKinds();

}  // namespace muster::api
