#pragma once

#include <compare>
#include <functional>
#include <string>

namespace muster {

// Names an object within its kind. `ns` is empty for a cluster-scoped one.
struct Key {
  std::string ns;
  std::string name;

  std::string text() const { return ns.empty() ? name : ns + "/" + name; }
  auto operator<=>(const Key&) const = default;
};

// Tells apart objects that had the same name at different times.
struct Uid {
  std::string text;

  bool empty() const { return text.empty(); }
  auto operator<=>(const Uid&) const = default;
};

// Orders as a decimal integer of any length, within one resource only.
struct ResourceVersion {
  std::string text;

  bool empty() const { return text.empty(); }
  bool operator==(const ResourceVersion&) const = default;
  std::strong_ordering operator<=>(const ResourceVersion& other) const {
    if (text.size() != other.text.size()) return text.size() <=> other.text.size();
    return text <=> other.text;
  }
};

}  // namespace muster

template <>
struct std::hash<muster::Key> {
  std::size_t operator()(const muster::Key& key) const noexcept {
    const std::hash<std::string> hashText;
    return hashText(key.ns) * 31 + hashText(key.name);
  }
};

template <>
struct std::hash<muster::Uid> {
  std::size_t operator()(const muster::Uid& uid) const noexcept {
    return std::hash<std::string>{}(uid.text);
  }
};
