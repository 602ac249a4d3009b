#include "api/schema/type.h"

// From tables to the structural schemas of CustomResourceDefinitions.
namespace muster::api::schema {
namespace {

JsonArray splitWords(std::string_view text) {
  JsonArray words;
  for (std::size_t bar = text.find('|'); bar != std::string_view::npos; bar = text.find('|')) {
    words.emplace_back(text.substr(0, bar));
    text.remove_prefix(bar + 1);
  }
  words.emplace_back(text);
  return words;
}

JsonObject& elementOf(JsonObject& schema) {
  if (Json* element = schema.if_contains("items")) return element->as_object();
  if (Json* element = schema.if_contains("additionalProperties")) return element->as_object();
  return schema;
}

void setKeyword(const Rule& rule, JsonObject& schema) {
  JsonObject& target = rule.onElement ? elementOf(schema) : schema;
  switch (rule.kind) {
    case Rule::Kind::Number: target[rule.keyword] = rule.number; break;
    case Rule::Kind::Text: target[rule.keyword] = rule.text; break;
    case Rule::Kind::Words: target[rule.keyword] = splitWords(rule.text); break;
    case Rule::Kind::Literal: target[rule.keyword] = *parseJson(rule.text); break;
    case Rule::Kind::Erase: target.erase(rule.keyword); break;
    default: break;
  }
}

JsonObject fieldOpenApi(const Field& field, const void* initial, Version version) {
  JsonObject schema = std::move(field.type->openApi(version).as_object());
  if (field.holder->form == Holder::Form::List) {
    JsonObject list{{"type", "array"}};
    list["items"] = std::move(schema);
    schema = std::move(list);
  }
  for (const Rule& rule : field.rules) {
    if (rule.holdsIn(version)) setKeyword(rule, schema);
  }
  if (schema.contains("x-kubernetes-list-map-keys")) schema["x-kubernetes-list-type"] = "map";
  if (field.find(Rule::Kind::Defaulted, version) != nullptr) {
    schema["default"] = writeField(field, initial);
  }
  std::string description = field.description;
  if (const Rule* rule = field.find(Rule::Kind::Unsupported, version)) {
    description.append(" Unsupported: ").append(rule->text).append(".");
  }
  schema["description"] = description;
  return schema;
}

}  // namespace

Json objectOpenApi(std::span<const Field> fields, const void* initial, Version version) {
  JsonObject properties;
  JsonArray required;
  for (const Field& field : fields) {
    const std::string_view name = field.nameIn(version);
    if (name.empty()) continue;
    properties[name] = fieldOpenApi(field, initial, version);
    if (field.find(Rule::Kind::Required, version) != nullptr) required.emplace_back(name);
  }
  JsonObject schema{{"type", "object"}};
  schema["properties"] = std::move(properties);
  if (!required.empty()) schema["required"] = std::move(required);
  return schema;
}

Json enumOpenApi(const EnumNames& names) {
  JsonArray values;
  for (const std::string_view name : names) {
    if (!name.empty()) values.emplace_back(name);
  }
  return JsonObject{{"type", "string"}, {"enum", values}};
}

}  // namespace muster::api::schema
