#pragma once

#include <string_view>
#include <vector>

#include "api/resource.h"
#include "base/json.h"

namespace muster::api {

namespace schema {
class Type;
}

inline constexpr const char* kV1beta1 = "kueue.x-k8s.io/v1beta1";
inline constexpr const char* kV1beta2 = "kueue.x-k8s.io/v1beta2";

struct Column {
  const char* name = "";
  const char* jsonPath = "";
  const char* type = "string";
  // Shown only by `-o wide`.
  bool wide = false;
  // Set where v1beta1 has another path.
  const char* v1JsonPath = nullptr;
};

// One of the kinds that muster defines.
struct Kind {
  Resource resource;
  const schema::Type* type = nullptr;
  const char* description = "";
  std::vector<const char*> shortNames;
  std::vector<Column> columns;
  // Its versions differ by more than pruning can bridge.
  bool needsConversion = false;
  // It gets the finalizer resource-in-use as it is created.
  bool finalizedOnCreate = false;
  // A field that v1beta2 lists can select by.
  const char* selectableField = nullptr;

  std::string crdName() const { return resource.plural + "." + resource.group; }
};

const std::vector<Kind>& kinds();
// Null if muster does not define it.
const Kind* findKind(std::string_view name);

// Whole but for `spec.conversion`, which depends on where muster runs.
Json customResourceDefinition(const Kind& kind);
// With only the version of `kind.resource`, and `root` as its schema.
Json singleVersionDefinition(const Kind& kind, Json root);

}  // namespace muster::api
