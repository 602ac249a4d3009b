#include "api/schema/type.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster::api::schema {
namespace {

void readElement(const Field& field, const Json& json, void* member, const Path& path,
                 Reading& reading) {
  const bool held = member != nullptr && field.holder->form != Holder::Form::One;
  void* value = held ? field.holder->add(member) : member;
  if (!field.type->read(json, value, path, reading) && held) field.holder->dropLast(member);
}

// The rules compare lists with each other, which for huge ones would take minutes. One that is only
// somewhat too long is left to the API server, whose limit depends on the version.
bool isFarTooLong(const Field& field, const JsonArray& list, const Path& path, Reading& reading) {
  constexpr std::size_t kAlwaysRead = 1000;
  if (list.size() <= kAlwaysRead) return false;
  for (const Rule& rule : field.rules) {
    if (rule.kind == Rule::Kind::Number && std::string_view(rule.keyword) == "maxItems" &&
        std::ssize(list) > rule.number) {
      return !reading.fail(path, fmt::format("must have at most {} items", rule.number));
    }
  }
  return false;
}

void readField(const Field& field, const Json& json, void* owner, const Path& path,
               Reading& reading) {
  void* member = owner == nullptr || field.member == nullptr ? nullptr : field.member(owner);
  if (field.holder->form != Holder::Form::List) {
    readElement(field, json, member, path, reading);
    return;
  }
  if (!json.is_array()) {
    reading.fail(path, "must be a list");
    return;
  }
  if (isFarTooLong(field, json.get_array(), path, reading)) return;
  // The member's initializer may have filled it.
  while (member != nullptr && field.holder->size(member) > 0) field.holder->dropLast(member);
  std::size_t index = 0;
  for (const Json& item : json.get_array()) {
    readElement(field, item, member, path.item(index++), reading);
  }
}

void refuseUnknownAndMissing(std::span<const Field> fields, const Json& json, const Path& path,
                             Reading& reading) {
  std::vector<std::string_view> known;
  std::string list;
  for (const Field& field : fields) {
    const std::string_view name = field.nameIn(reading.version);
    if (name.empty()) continue;
    known.push_back(name);
    list.append(list.empty() ? "" : ", ").append(name);
  }
  for (const auto& entry : json.get_object()) {
    const std::string_view name = entry.key();
    if (std::ranges::find(known, name) != known.end()) continue;
    reading.fail(path.member(name), "unknown field; the fields here are " + list);
  }
  for (const Field& field : fields) {
    if (field.find(Rule::Kind::Required, reading.version) == nullptr) continue;
    const std::string_view name = field.nameIn(reading.version);
    if (at(json, name).is_null()) reading.fail(path.member(name), "is required");
  }
}

bool holdsNothing(const Json& json) {
  if (json.is_string()) return json.get_string().empty();
  if (json.is_array()) return json.get_array().empty();
  return json.is_object() && json.get_object().empty();
}

}  // namespace

std::string Path::text() const {
  std::string text = parent == nullptr ? std::string() : parent->text();
  if (index) return fmt::format("{}[{}]", text, *index);
  if (!text.empty()) text += '.';
  return text.append(name);
}

bool Reading::fail(const Path& path, std::string reason) {
  constexpr std::size_t kMostErrors = 1000;
  if (errors.size() < kMostErrors) errors.push_back({path.text(), std::move(reason)});
  return false;
}

const Rule* Field::find(Rule::Kind kind, Version version) const {
  for (const Rule& rule : rules) {
    if (rule.kind == Rule::Kind::None) break;
    if (rule.kind == kind && rule.holdsIn(version)) return &rule;
  }
  return nullptr;
}

std::string_view Field::nameIn(Version version) const {
  if (find(Rule::Kind::Missing, version) != nullptr) return {};
  const Rule* renamed = find(Rule::Kind::Renamed, version);
  return renamed == nullptr ? name : renamed->text;
}

bool readObject(std::span<const Field> fields, const Json& json, void* value, const Path& path,
                Reading& reading) {
  if (!json.is_object()) return reading.fail(path, "must be an object");
  if (reading.strict) refuseUnknownAndMissing(fields, json, path, reading);
  for (const Field& field : fields) {
    const std::string_view name = field.nameIn(reading.version);
    const Json& given = at(json, name);
    if (name.empty() || given.is_null()) continue;
    const Path place = path.member(name);
    readField(field, given, value, place, reading);
    const Rule* rule = field.find(Rule::Kind::Unsupported, reading.version);
    if (rule != nullptr && !holdsNothing(given)) {
      reading.unsupported.push_back({place.text(), rule->text});
    }
  }
  return true;
}

Json writeField(const Field& field, const void* owner) {
  constexpr Version kWritten = Version::V1beta2;
  if (field.member == nullptr || field.nameIn(kWritten).empty()) return {};
  const void* member = field.member(const_cast<void*>(owner));
  const Holder& holder = *field.holder;
  Json json;
  switch (holder.form) {
    case Holder::Form::Optional:
      return holder.size(member) == 0 ? Json() : field.type->write(holder.at(member, 0));
    case Holder::Form::One: json = field.type->write(member); break;
    case Holder::Form::List:
      JsonArray& list = json.emplace_array();
      for (std::size_t i = 0; i < holder.size(member); ++i) {
        list.push_back(field.type->write(holder.at(member, i)));
      }
  }
  if (holdsNothing(json) && field.find(Rule::Kind::Required, kWritten) == nullptr) return {};
  if (asInteger(json) == 0 && field.find(Rule::Kind::OmitZero, kWritten) != nullptr) return {};
  return json;
}

Json writeObject(std::span<const Field> fields, const void* value) {
  JsonObject object;
  for (const Field& field : fields) {
    Json json = writeField(field, value);
    if (!json.is_null()) object.emplace(field.name, std::move(json));
  }
  return object;
}

void convertFields(const Type& type, Json& json, Version from, Version to) {
  if (type.fields().empty()) return;
  if (JsonArray* list = json.if_array()) {
    for (Json& item : *list) convertFields(type, item, from, to);
  }
  JsonObject* object = json.if_object();
  if (object == nullptr) return;
  for (const Field& field : type.fields()) {
    const std::string_view before = field.nameIn(from);
    const std::string_view after = field.nameIn(to);
    Json* value = before.empty() ? nullptr : object->if_contains(before);
    if (value == nullptr) continue;
    convertFields(*field.type, *value, from, to);
    if (after == before) continue;
    Json moved = std::move(*value);
    object->erase(before);
    if (!after.empty()) (*object)[after] = std::move(moved);
  }
}

std::optional<std::size_t> readEnum(const EnumNames& names, const Json& json, const Path& path,
                                    Reading& reading) {
  const auto* found = std::ranges::find(names, asText(json));
  if (found != names.end() && !found->empty()) return found - names.begin();
  std::string list;
  for (const std::string_view name : names) {
    if (!name.empty()) list.append(list.empty() ? "" : ", ").append(name);
  }
  reading.fail(path, "must be one of " + list);
  return std::nullopt;
}

}  // namespace muster::api::schema
