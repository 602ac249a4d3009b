#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/key.h"
#include "base/time.h"
#include "engine/amount.h"
#include "engine/pool.h"

namespace muster::engine {

using WorkloadId = std::uint32_t;

// A Workload's place in its queue.
struct Place {
  std::int32_t priority = 0;
  WorkloadId workload = kNone;
  Time time;
  std::uint64_t arrival = 0;
  // The text of the Workload's UID, which every copy of the engine shares.
  const std::string* uid = nullptr;

  bool olderThan(const Place& other) const {
    if (time != other.time) return time < other.time;
    if (arrival != other.arrival) return arrival < other.arrival;
    if (workload == other.workload) return false;
    return *uid != *other.uid ? *uid < *other.uid : workload < other.workload;
  }
  bool operator<(const Place& other) const {
    return priority != other.priority ? priority > other.priority : olderThan(other);
  }
};

// Rough amounts of a queue's first resources, for ruling requests out quickly. Rounding keeps
// their order, so whatever fits exactly also fits roughly.
inline constexpr std::size_t kLanes = 8;
using Lane = std::int16_t;
using Lanes = std::array<Lane, kLanes>;

// The exponent and first digits of a float, which order as the number does.
inline Lane roughly(Amount amount) {
  if (amount <= 0) return 0;
  return static_cast<Lane>(
      std::bit_cast<std::uint32_t>(static_cast<float>(approximately(amount))) >> 16);
}

// No amount that is roughly this is lower.
inline Amount atLeast(Lane lane) {
  const auto bits = static_cast<std::uint32_t>(std::min(lane, roughly(kLargestAmount / 2))) << 16;
  const auto value = static_cast<std::int64_t>(std::bit_cast<float>(bits));
  // Past 24 bits, the conversion to a float may have rounded up.
  return value - (value >> 23);
}

// Written so that it compiles to one vector comparison.
inline bool within(const Lanes& request, const Lanes& room) {
  Lanes over;
  for (std::size_t i = 0; i < kLanes; ++i) over[i] = request[i] > room[i] ? -1 : 0;
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(over);
  return (low | high) == 0;
}

inline Lanes narrower(Lanes a, const Lanes& b) {
  for (std::size_t i = 0; i < kLanes; ++i) a[i] = std::min(a[i], b[i]);
  return a;
}

inline Lanes wider(Lanes a, const Lanes& b) {
  for (std::size_t i = 0; i < kLanes; ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

struct Need;

// The first Workload of each shape, in queue order. They are kept in blocks that know their least
// request, so a search passes over a block in which nothing can fit.
class Line {
 public:
  struct Slot {
    Place place;
    // Its bucket's, which every copy of the engine shares.
    const Need* need = nullptr;
    // Its bucket's too.
    std::int32_t limit = 0;
  };

  // Less room for those behind a place whose limit is over some seconds.
  struct Narrows {
    Place behind;
    std::int32_t limit = 0;
    Lanes room{};
  };

  void insert(const Slot& slot, const Lanes& least);
  void erase(const Place& place);
  bool empty() const { return blocks_.empty(); }
  bool hasSeveralBlocks() const { return blocks_.size() > 1; }
  const Slot& front() const { return blocks_.front().slots.front(); }
  Lanes least() const;

  // Offers each slot that is within `roomFor(priority)`, until `accept` takes one. A lower priority
  // must have no more room. It may leave out those that the narrows rule out.
  template <class RoomFor, class Accept>
  void search(RoomFor&& roomFor, Accept&& accept,
              const std::optional<Narrows>& narrows = std::nullopt) const {
    bool narrowed = false;
    for (const Block& block : blocks_) {
      narrowed = narrowed || (narrows && narrows->behind < block.slots.front().place);
      if (narrowed && block.isStoppedBy(*narrows)) continue;
      Lanes room = roomFor(block.priority);
      if (!within(block.least, room)) continue;
      for (std::size_t i = 0; i < block.requests.size(); ++i) {
        if (!within(block.requests[i], room)) continue;
        room = roomFor(block.slots[i].place.priority);
        if (within(block.requests[i], room) && accept(block.slots[i])) return;
      }
    }
  }

 private:
  // Never empty.
  struct Block {
    Lanes least{};
    // The highest.
    std::int32_t priority = 0;
    std::int32_t shortestLimit = 0;
    // By slot. They lie apart so that a search reads little memory.
    std::vector<Lanes> requests;
    std::vector<Slot> slots;

    void summarize();
    bool isStoppedBy(const Narrows& narrows) const {
      return shortestLimit > narrows.limit && !within(least, narrows.room);
    }
  };
  using Blocks = boost::container::small_vector<Block, 1>;

  // Where the place is, or would go.
  std::pair<Blocks::iterator, std::ptrdiff_t> locate(const Place& place);

  Blocks blocks_;
};

}  // namespace muster::engine
