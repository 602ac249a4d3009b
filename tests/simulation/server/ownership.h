#pragma once

#include <boost/container/flat_set.hpp>
#include <cstdint>
#include <map>
#include <string>

#include "base/json.h"

namespace muster::simulation {

// Who owns each field of a status, as `managedFields` records it.
class Ownership {
 public:
  // Fields by a hash of their path.
  using Fields = boost::container::flat_set<std::uint64_t>;

  // A forced server-side apply of `applied` to `status`.
  void apply(const std::string& manager, Json& status, const Json& applied);
  // Any other write. Its manager takes over what it added or changed.
  void update(const std::string& manager, const Json& before, const Json& after);

  bool operator==(const Ownership&) const = default;

 private:
  // Returns the fields that were added or changed.
  Fields disownChanges(const Json& before, const Json& after);

  std::map<std::string, Fields> managers_;
};

}  // namespace muster::simulation
