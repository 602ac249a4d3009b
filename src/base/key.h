#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <string>

#include "base/symbol.h"

namespace muster {

// Names an object within its kind. `ns` is empty for a cluster-scoped one.
struct Key {
  Symbol ns;
  Symbol name;

  std::string text() const { return ns.empty() ? name.str() : ns + "/" + name; }
  auto operator<=>(const Key&) const = default;
};

// Tells apart objects that had the same name at different times.
struct Uid {
  Symbol text;

  bool empty() const { return text.empty(); }
  auto operator<=>(const Uid&) const = default;
};

// Orders as a decimal integer of any length, within one resource only.
class ResourceVersion {
 public:
  ResourceVersion() = default;
  ResourceVersion(std::string_view text);

  std::string text() const;
  bool empty() const { return successor_ == 0 && other_.empty(); }
  bool operator==(const ResourceVersion&) const = default;
  std::strong_ordering operator<=>(const ResourceVersion& other) const {
    if (other_.size() != other.other_.size()) return other_.size() <=> other.other_.size();
    return other_ != other.other_ ? other_ <=> other.other_ : successor_ <=> other.successor_;
  }

 private:
  // One more than the number, as any of etcd's is kept. Zero if it is not kept here.
  std::uint64_t successor_ = 0;
  // Any other text.
  Symbol other_;
};

}  // namespace muster

template <>
struct std::hash<muster::Key> {
  std::size_t operator()(const muster::Key& key) const noexcept {
    return key.ns.hash() * 31 + key.name.hash();
  }
};

template <>
struct std::hash<muster::Uid> {
  std::size_t operator()(const muster::Uid& uid) const noexcept { return uid.text.hash(); }
};
