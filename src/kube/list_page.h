#pragma once

#include "api/resource.h"
#include "base/json.h"

namespace muster::kube {

inline constexpr int kPageSize = 500;

// The items of a list lack their apiVersion and kind, unless they are custom resources.
inline void stampKind(Json& item, const api::Resource& resource) {
  if (!at(item, "kind").is_null()) return;
  ensure(item, "apiVersion") = resource.apiVersion();
  ensure(item, "kind") = resource.kind;
}

}  // namespace muster::kube
