#include <limits>

#include "api/tables/tables.h"

// One stored template that Go cannot decode breaks every typed list of Workloads, so each field is
// typed. Descriptions and list markers are left out, since the API server pays for them.
namespace muster::api::schema {
namespace {

constexpr const char* kPodTemplateTypes =
#include "api/tables/pod_template_types.inc"
    ;

// The API server's own test of a date-time lets through more than Go reads.
Json strictTime() {
  Json schema = kTime.openApi(Version::V1beta2);
  ensure(schema, "pattern") =
      R"(^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$)";
  return schema;
}

// It does not test the format int32 at all.
Json boundedInteger(JsonObject schema) {
  schema["minimum"] = std::numeric_limits<std::int32_t>::min();
  schema["maximum"] = std::numeric_limits<std::int32_t>::max();
  return schema;
}

Json expandType(const Json& types, std::string_view name) {
  const auto leaf = [](const Type& type) { return type.openApi(Version::V1beta2); };
  if (name == "string") return leaf(kText);
  if (name == "boolean") return leaf(kBoolean);
  if (name == "int32") return boundedInteger(leaf(kInt32).as_object());
  if (name == "int64") return leaf(kInt64);
  if (name == "Quantity") return leaf(kQuantity);
  if (name == "Time") return strictTime();
  if (name == "IntOrString") return boundedInteger({{"x-kubernetes-int-or-string", true}});
  if (name.starts_with("[]")) {
    return JsonObject{{"type", "array"}, {"items", expandType(types, name.substr(2))}};
  }
  Json schema = JsonObject{{"type", "object"}};
  if (name.starts_with("{}")) {
    ensure(schema, "additionalProperties") = expandType(types, name.substr(2));
  }
  for (const auto& field : members(at(types, name))) {
    ensure(schema, "properties", field.key()) = expandType(types, asText(field.value()));
  }
  if (name == "PodSpec") ensure(schema, "required") = JsonArray{"containers"};
  return schema;
}

}  // namespace

Json podTemplateOpenApi() {
  return expandType(*parseJson(kPodTemplateTypes), "PodTemplateSpec");
}

}  // namespace muster::api::schema
