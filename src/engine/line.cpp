#include "engine/line.h"

#include <algorithm>

namespace muster::engine {
namespace {

constexpr std::ptrdiff_t kBlockSize = 64;

template <class T>
std::vector<T> splitOffHalf(std::vector<T>& list) {
  std::vector<T> half(list.begin() + kBlockSize / 2, list.end());
  list.resize(kBlockSize / 2);
  return half;
}

}  // namespace

void Line::Block::summarize() {
  Lanes lowest = requests.front();
  for (const Lanes& request : requests) lowest = narrower(lowest, request);
  least = lowest;
  priority = slots.front().place.priority;
  shortestLimit = std::ranges::min_element(slots, {}, &Slot::limit)->limit;
}

std::pair<Line::Blocks::iterator, std::ptrdiff_t> Line::locate(const Place& place) {
  const auto isAhead = [&](const Slot& slot) { return slot.place < place; };
  const auto block =
      std::partition_point(blocks_.begin(), blocks_.end() - 1,
                           [&](const Block& each) { return isAhead(each.slots.back()); });
  return {block, std::ranges::partition_point(block->slots, isAhead) - block->slots.begin()};
}

Lanes Line::least() const {
  Lanes lowest = blocks_.front().least;
  for (const Block& block : blocks_) lowest = narrower(lowest, block.least);
  return lowest;
}

void Line::insert(const Slot& slot, const Lanes& least) {
  if (blocks_.empty()) blocks_.emplace_back();
  const auto [block, index] = locate(slot.place);
  block->requests.insert(block->requests.begin() + index, least);
  block->slots.insert(block->slots.begin() + index, slot);
  if (std::ssize(block->slots) <= kBlockSize) return block->summarize();
  Block second{.requests = splitOffHalf(block->requests), .slots = splitOffHalf(block->slots)};
  block->summarize();
  second.summarize();
  blocks_.insert(block + 1, std::move(second));
}

void Line::erase(const Place& place) {
  const auto [block, index] = locate(place);
  block->requests.erase(block->requests.begin() + index);
  block->slots.erase(block->slots.begin() + index);
  if (block->slots.empty()) {
    blocks_.erase(block);
  } else {
    block->summarize();
  }
}

}  // namespace muster::engine
