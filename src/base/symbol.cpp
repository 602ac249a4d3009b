#include "base/symbol.h"

#include <fmt/format.h>

#include <array>
#include <boost/unordered/unordered_flat_set.hpp>
#include <memory>
#include <mutex>

namespace muster {

struct Symbol::Table {
  struct Wanted {
    std::string_view text;
    std::uint32_t hash = 0;
  };
  struct ByText {
    using is_transparent = void;

    std::size_t operator()(const Entry* entry) const { return entry->hash; }
    std::size_t operator()(const Wanted& wanted) const { return wanted.hash; }
    bool operator()(const Entry* one, const Entry* other) const { return one == other; }
    bool operator()(const Wanted& wanted, const Entry* entry) const {
      return wanted.text == entry->text;
    }
  };

  struct Shard {
    std::mutex mutex;
    boost::unordered_flat_set<Entry*, ByText, ByText> entries;
  };

  Shard& shardOf(std::size_t hash) { return shards.at(hash % shards.size()); }

  // So that a thread which reads a large answer seldom holds up another.
  std::array<Shard, 32> shards;
};

// Neither is ever destroyed, since static objects and running threads hold Symbols at exit.
Symbol::Table& Symbol::table() {
  static auto* const table = new Table;
  return *table;
}

const std::string& Symbol::none() {
  static const auto* const none = new std::string;
  return *none;
}

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  const Table::Wanted wanted{text, static_cast<std::uint32_t>(std::hash<std::string_view>{}(text))};
  Table::Shard& shard = table().shardOf(wanted.hash);
  const std::lock_guard lock(shard.mutex);
  if (const auto known = shard.entries.find(wanted); known != shard.entries.end()) {
    entry_ = *known;
    entry_->users.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  std::unique_ptr<Entry> added(new Entry{std::string(text), wanted.hash});
  shard.entries.insert(added.get());
  entry_ = added.release();
}

// The count reaches zero only under the lock, so a lookup never finds a dying entry.
void Symbol::release() noexcept {
  for (std::uint32_t users = entry_->users.load(std::memory_order_relaxed); users > 1;) {
    if (entry_->users.compare_exchange_weak(users, users - 1, std::memory_order_release)) return;
  }
  Table::Shard& shard = table().shardOf(entry_->hash);
  const std::lock_guard lock(shard.mutex);
  if (entry_->users.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  shard.entries.erase(entry_);
  delete entry_;
}

std::size_t Symbol::inUse() {
  std::size_t count = 0;
  for (Table::Shard& shard : table().shards) {
    const std::lock_guard lock(shard.mutex);
    count += shard.entries.size();
  }
  return count;
}

}  // namespace muster

// What formats a Symbol. <fmt/core.h> only declares it, and <fmt/format.h> is slow to compile.
template fmt::appender fmt::formatter<fmt::string_view>::format(const fmt::string_view&,
                                                                fmt::format_context&) const;
