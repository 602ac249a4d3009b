#pragma once

#include <array>
#include <cstdint>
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
  // Into the Workload's identity, which every copy of the engine shares.
  const Uid* uid = nullptr;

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
using Lanes = std::array<float, kLanes>;

inline float roughly(Amount amount) {
  return static_cast<float>(approximately(amount));
}

inline bool within(const Lanes& request, const Lanes& room) {
  int over = 0;
  for (std::size_t i = 0; i < kLanes; ++i) over |= static_cast<int>(request[i] > room[i]);
  return over == 0;
}

// The first Workload of each shape, in queue order. They are kept in blocks that know their least
// request, so a search passes over a block in which nothing can fit.
class Line {
 public:
  void insert(const Place& place, const Lanes& least);
  void erase(const Place& place);
  bool empty() const { return blocks_.empty(); }
  const Place& front() const { return blocks_.front().slots.front().place; }

  // The first that is within `roomFor(priority)` and that `accept` takes, or null. A lower priority
  // must have no more room.
  template <class RoomFor, class Accept>
  const Place* find(RoomFor&& roomFor, Accept&& accept) const {
    for (const Block& block : blocks_) {
      if (!within(block.least, roomFor(block.priority))) continue;
      for (const Slot& slot : block.slots) {
        if (within(slot.least, roomFor(slot.place.priority)) && accept(slot.place)) {
          return &slot.place;
        }
      }
    }
    return nullptr;
  }

 private:
  struct Slot {
    Lanes least;
    Place place;
  };

  // Never empty.
  struct Block {
    Lanes least{};
    // The highest.
    std::int32_t priority = 0;
    std::vector<Slot> slots;

    void summarize();
  };

  std::vector<Block>::iterator blockFor(const Place& place);

  std::vector<Block> blocks_;
};

}  // namespace muster::engine
