#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "api/schema/leaves.h"
#include "api/schema/type.h"
#include "base/boxed.h"

// The rows of a table.
namespace muster::api::schema {

template <class T>
struct Holding {
  using Element = T;
  static constexpr Holder kHolder{};
};

template <class T, class Member>
struct HoldingAtMostOne {
  using Element = T;
  static constexpr Holder kHolder{
      Holder::Form::Optional,
      [](void* member) -> void* { return &static_cast<Member*>(member)->emplace(); },
      [](void* member) { static_cast<Member*>(member)->reset(); },
      [](const void* member) -> std::size_t { return *static_cast<const Member*>(member) ? 1 : 0; },
      [](const void* member, std::size_t) -> const void* {
        return &**static_cast<const Member*>(member);
      }};
};

template <class T>
struct Holding<std::optional<T>> : HoldingAtMostOne<T, std::optional<T>> {};

template <class T>
struct Holding<Boxed<T>> : HoldingAtMostOne<T, Boxed<T>> {};

template <class T>
struct Holding<std::vector<T>> {
  using Element = T;
  using Member = std::vector<T>;
  static constexpr Holder kHolder{
      Holder::Form::List,
      [](void* member) -> void* { return &static_cast<Member*>(member)->emplace_back(); },
      [](void* member) { static_cast<Member*>(member)->pop_back(); },
      [](const void* member) { return static_cast<const Member*>(member)->size(); },
      [](const void* member, std::size_t index) -> const void* {
        return &(*static_cast<const Member*>(member))[index];
      }};
};

template <auto Pointer>
struct Access;

template <class Owner, class Member, Member Owner::* Pointer>
struct Access<Pointer> : Holding<Member> {
  static void* member(void* owner) { return &(static_cast<Owner*>(owner)->*Pointer); }
};

// A member that is, or holds, a struct or an enum.
template <auto Pointer>
constexpr Field field(std::string_view name, const TypeOf<typename Access<Pointer>::Element>& type,
                      const char* description = "", Rules rules = {}) {
  return {name, description, &type, &Access<Pointer>::kHolder, &Access<Pointer>::member, rules};
}

// A member that is, or holds, one of the leaves.
template <auto Pointer>
constexpr Field field(std::string_view name, const char* description = "", Rules rules = {}) {
  const typename Access<Pointer>::Element* tag = nullptr;
  return field<Pointer>(name, leafFor(tag), description, rules);
}

// An object that no struct keeps.
struct Unkept {};
inline constexpr Holder kUnkeptValue{};
inline constexpr Holder kUnkeptList{Holder::Form::List};

constexpr Field unkept(std::string_view name, const Type& type, const char* description = "",
                       Rules rules = {}) {
  return {name, description, &type, &kUnkeptValue, nullptr, rules};
}

constexpr Field unkeptList(std::string_view name, const Type& type, const char* description = "",
                           Rules rules = {}) {
  return {name, description, &type, &kUnkeptList, nullptr, rules};
}

}  // namespace muster::api::schema
