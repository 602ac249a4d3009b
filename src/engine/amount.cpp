#include "engine/amount.h"

#include <algorithm>

namespace muster::engine {

Quantity quantityOf(std::string_view resource, Amount amount) {
  const auto value = static_cast<std::int64_t>(std::clamp<Amount>(amount, 0, kLargestAmount));
  if (resource == "cpu") return Quantity::milli(value);
  const bool bytes =
      resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  // Multiples of a million are multiples of 64 but seldom of 1024, so 500M stays as it was written.
  const bool binary = bytes && value % 1024 == 0;
  return Quantity::whole(value, binary ? Quantity::Format::Binary : Quantity::Format::Decimal);
}

double unitsOf(std::string_view resource, Amount amount) {
  return approximately(amount) / (resource == "cpu" ? 1000 : 1);
}

}  // namespace muster::engine
