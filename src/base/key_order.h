#pragma once

#include <algorithm>
#include <vector>

#include "base/json.h"

namespace muster {

// Visits an object's members in an order in which they can be added to a flat map cheaply. Any
// other would take seconds for the largest object that a request can hold.
template <class Visit>
void visitForFlatMap(const JsonObject& object, Visit visit) {
  constexpr std::size_t kMostUnsorted = 256;
  if (object.size() <= kMostUnsorted) {
    for (const auto& member : object) visit(member);
    return;
  }
  std::vector<const JsonObject::value_type*> sorted;
  sorted.reserve(object.size());
  for (const auto& member : object) sorted.push_back(&member);
  std::sort(sorted.begin(), sorted.end(), [](const auto* one, const auto* other) {
    return std::string_view(one->key()) < std::string_view(other->key());
  });
  for (const auto* member : sorted) visit(*member);
}

}  // namespace muster
