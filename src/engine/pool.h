#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace muster::engine {

// The id of nothing.
inline constexpr std::uint32_t kNone = ~std::uint32_t{0};

// Records under small integer ids, which are reused. `add` invalidates references.
template <class T>
class Pool {
 public:
  std::uint32_t add(T record) {
    if (free_.empty()) {
      records_.push_back(std::move(record));
      return size() - 1;
    }
    const std::uint32_t id = free_.back();
    free_.pop_back();
    records_[id] = std::move(record);
    return id;
  }

  void remove(std::uint32_t id) {
    records_[id] = T{};
    free_.push_back(id);
  }

  T& operator[](std::uint32_t id) { return records_[id]; }
  const T& operator[](std::uint32_t id) const { return records_[id]; }
  // One more than the highest id. A removed record reads as a blank one.
  std::uint32_t size() const { return static_cast<std::uint32_t>(records_.size()); }

 private:
  std::vector<T> records_;
  std::vector<std::uint32_t> free_;
};

}  // namespace muster::engine
