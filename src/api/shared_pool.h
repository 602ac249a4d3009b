#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

namespace muster::api {

// Hands out one copy of each value in use. For one thread.
template <class T>
class SharedPool {
 public:
  // Equal values must come with equal hashes.
  std::shared_ptr<const T> share(T value, std::uint64_t hash) {
    const auto [first, last] = values_.equal_range(hash);
    for (auto entry = first; entry != last; ++entry) {
      if (auto known = entry->second.lock(); known && *known == value) return known;
    }
    if (values_.size() >= sweepAt_) {
      std::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
      sweepAt_ = (2 * values_.size()) + kFew;
    }
    auto shared = std::make_shared<const T>(std::move(value));
    values_.emplace(hash, shared);
    return shared;
  }

 private:
  static constexpr std::size_t kFew = 64;

  std::unordered_multimap<std::uint64_t, std::weak_ptr<const T>> values_;
  std::size_t sweepAt_ = kFew;
};

}  // namespace muster::api
