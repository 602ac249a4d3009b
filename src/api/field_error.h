#pragma once

#include <string>
#include <vector>

namespace muster::api {

struct FieldError {
  // Such as "spec.podSets[0].count".
  std::string path;
  std::string reason;

  std::string text() const { return path.empty() ? reason : path + ": " + reason; }
  bool operator==(const FieldError&) const = default;
};

using FieldErrors = std::vector<FieldError>;

}  // namespace muster::api
