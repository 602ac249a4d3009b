#pragma once

#include "base/selector.h"
#include "kube/api_server.h"
#include "tests/simulation/server/object.h"

namespace muster::simulation {

// The objects that a list or a watch asks for. Its selectors are terms joined by commas, each of
// the form `key`, `!key`, `key=value` or `key!=value`.
class Filter {
 public:
  explicit Filter(const kube::Request& request);

  bool matches(const Object& object) const;
  // The line that a watch gets for a change, or empty.
  std::string eventFor(const Change& change) const;

 private:
  std::string plural_;
  std::string ns_;
  LabelSelector labels_;
  std::vector<Requirement> fields_;
};

}  // namespace muster::simulation
