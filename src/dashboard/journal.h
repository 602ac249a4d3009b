#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/json.h"

namespace muster::dashboard {

// Tables of rows that know when each row last changed, so that a page gets only what is new to it.
class Journal {
 public:
  static constexpr std::size_t kMostDropped = 20'000;

  // `epoch` tells this journal's cursors from those of any other.
  explicit Journal(std::uint64_t epoch) : prefix_(std::to_string(epoch) + ".") {}

  // An edition puts every row that exists, and then closes. The other rows are dropped.
  void put(const char* table, std::string id, const Json& row);
  void close();
  // Changes one row between editions.
  void amend(const char* table, std::string id, const Json& row);

  // {"cursor": …, "whole": …, "tables": {TABLE: {ID: ROW, or null if it was dropped}}}. It is whole
  // for a cursor that is empty, foreign or too old.
  std::string since(std::string_view cursor) const;

 private:
  struct Entry {
    // Empty once dropped.
    std::string text;
    std::uint64_t changed = 0;
    std::uint64_t seen = 0;
  };

  std::string prefix_;
  std::map<std::string, std::unordered_map<std::string, Entry>, std::less<>> tables_;
  std::uint64_t revision_ = 0;
  // Drops up to this revision have been forgotten.
  std::uint64_t horizon_ = 0;
};

}  // namespace muster::dashboard
