#include "engine/line.h"

#include <algorithm>

namespace muster::engine {
namespace {

constexpr std::ptrdiff_t kBlockSize = 64;

}  // namespace

void Line::Block::summarize() {
  least = slots.front().least;
  priority = slots.front().place.priority;
  for (const Slot& slot : slots) {
    for (std::size_t i = 0; i < kLanes; ++i) least[i] = std::min(least[i], slot.least[i]);
  }
}

std::vector<Line::Block>::iterator Line::blockFor(const Place& place) {
  return std::partition_point(blocks_.begin(), blocks_.end() - 1,
                              [&](const Block& block) { return block.slots.back().place < place; });
}

void Line::insert(const Place& place, const Lanes& least) {
  if (blocks_.empty()) blocks_.emplace_back();
  const auto block = blockFor(place);
  std::vector<Slot>& slots = block->slots;
  slots.insert(std::ranges::partition_point(slots, [&](const Slot& s) { return s.place < place; }),
               {least, place});
  if (std::ssize(slots) <= kBlockSize) return block->summarize();
  Block second{.slots = {slots.begin() + kBlockSize / 2, slots.end()}};
  slots.resize(kBlockSize / 2);
  block->summarize();
  second.summarize();
  blocks_.insert(block + 1, std::move(second));
}

void Line::erase(const Place& place) {
  const auto block = blockFor(place);
  std::vector<Slot>& slots = block->slots;
  slots.erase(std::ranges::partition_point(slots, [&](const Slot& s) { return s.place < place; }));
  if (slots.empty()) {
    blocks_.erase(block);
  } else {
    block->summarize();
  }
}

}  // namespace muster::engine
