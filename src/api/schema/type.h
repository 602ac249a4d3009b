#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/field_error.h"
#include "api/schema/rules.h"
#include "base/json.h"

// A struct is described once, by a constant table of its fields. The functions here walk such a
// table to read, write, convert and publish the struct, so little code is made per type.
namespace muster::api::schema {

// A place in a document, kept on the stack and spelled out only for an error.
struct Path {
  const Path* parent = nullptr;
  std::string_view name;
  std::optional<std::size_t> index;

  Path member(std::string_view member) const { return {this, member}; }
  Path item(std::size_t position) const { return {this, {}, position}; }
  std::string text() const;
};

struct Reading {
  Version version = Version::V1beta2;
  // Makes unknown and missing fields errors.
  bool strict = false;
  FieldErrors errors;
  FieldErrors unsupported;

  // Returns false, for the reader to pass on.
  bool fail(const Path& path, std::string reason);
};

struct Field;

class Type {
 public:
  // False if nothing could be read. With a null `value` it only checks.
  virtual bool read(const Json& json, void* value, const Path& path, Reading& reading) const = 0;
  virtual Json write(const void* value) const = 0;
  virtual Json openApi(Version version) const = 0;
  virtual std::span<const Field> fields() const { return {}; }

 protected:
  ~Type() = default;
};

// Lets the compiler check that a member and its table agree.
template <class T>
class TypeOf : public Type {
 protected:
  ~TypeOf() = default;
};

// How a member holds its values.
struct Holder {
  enum class Form { One, Optional, List };

  Form form = Form::One;
  // The next four are null for One, and where there is no member.
  void* (*add)(void* member) = nullptr;
  void (*dropLast)(void* member) = nullptr;
  std::size_t (*size)(const void* member) = nullptr;
  const void* (*at)(const void* member, std::size_t index) = nullptr;
};

struct Field {
  std::string_view name;
  const char* description = "";
  const Type* type = nullptr;
  const Holder* holder = nullptr;
  // Null for a field that the struct does not keep.
  void* (*member)(void* owner) = nullptr;
  Rules rules;

  const Rule* find(Rule::Kind kind, Version version) const;
  // Empty if that version lacks the field.
  std::string_view nameIn(Version version) const;
};

bool readObject(std::span<const Field> fields, const Json& json, void* value, const Path& path,
                Reading& reading);
// Writes v1beta2.
Json writeObject(std::span<const Field> fields, const void* value);
// Null if the field is to be left out.
Json writeField(const Field& field, const void* owner);
// `initial` is a struct as its initializers leave it.
Json objectOpenApi(std::span<const Field> fields, const void* initial, Version version);
// Renames fields and drops those that the target version lacks.
void convertFields(const Type& type, Json& json, Version from, Version to);

template <class T>
class Object final : public TypeOf<T> {
 public:
  constexpr explicit Object(std::span<const Field> fields) : fields_(fields) {}

  bool read(const Json& json, void* value, const Path& path, Reading& reading) const override {
    return readObject(fields_, json, value, path, reading);
  }
  Json write(const void* value) const override { return writeObject(fields_, value); }
  Json openApi(Version version) const override {
    const T initial{};
    return objectOpenApi(fields_, &initial, version);
  }
  std::span<const Field> fields() const override { return fields_; }

 private:
  std::span<const Field> fields_;
};

// Enough for every enum here; unused places stay empty.
using EnumNames = std::array<std::string_view, 4>;
std::optional<std::size_t> readEnum(const EnumNames& names, const Json& json, const Path& path,
                                    Reading& reading);
Json enumOpenApi(const EnumNames& names);

template <class T>
class Enum final : public TypeOf<T> {
 public:
  // In the order of the enumerators.
  constexpr explicit Enum(EnumNames names) : names_(names) {}

  bool read(const Json& json, void* value, const Path& path, Reading& reading) const override {
    const auto index = readEnum(names_, json, path, reading);
    if (index && value != nullptr) *static_cast<T*>(value) = static_cast<T>(*index);
    return index.has_value();
  }
  Json write(const void* value) const override {
    return Json(names_.at(static_cast<std::size_t>(*static_cast<const T*>(value))));
  }
  Json openApi(Version /*version*/) const override { return enumOpenApi(names_); }

 private:
  EnumNames names_;
};

// A value with its own functions. A type that is only read needs only the first.
template <class T>
class Leaf final : public TypeOf<T> {
 public:
  using Reader = bool (*)(const Json&, T&, const Path&, Reading&);
  using Writer = Json (*)(const T&);
  using Describer = Json (*)();

  constexpr explicit Leaf(Reader reader, Writer writer = nullptr, Describer describer = nullptr)
      : reader_(reader), writer_(writer), describer_(describer) {}

  bool read(const Json& json, void* value, const Path& path, Reading& reading) const override {
    if (value != nullptr) return reader_(json, *static_cast<T*>(value), path, reading);
    T unused{};
    return reader_(json, unused, path, reading);
  }
  Json write(const void* value) const override {
    return writer_ == nullptr ? Json() : writer_(*static_cast<const T*>(value));
  }
  Json openApi(Version /*version*/) const override {
    return describer_ == nullptr ? Json() : describer_();
  }

 private:
  Reader reader_;
  Writer writer_;
  Describer describer_;
};

}  // namespace muster::api::schema
