#include "dashboard/journal.h"

#include <fmt/core.h>

#include <charconv>

#include "base/scan.h"

namespace muster::dashboard {

void Journal::put(const char* table, std::string id, const Json& row) {
  auto found = tables_.find(table);
  if (found == tables_.end()) found = tables_.try_emplace(table).first;
  Entry& entry = found->second[std::move(id)];
  entry.seen = revision_ + 1;
  std::string text = serialize(row);
  if (text == entry.text) return;
  text.shrink_to_fit();
  entry.text = std::move(text);
  entry.changed = entry.seen;
}

void Journal::close() {
  ++revision_;
  std::size_t dropped = 0;
  for (auto& [table, rows] : tables_) {
    for (auto& [id, entry] : rows) {
      if (entry.seen == revision_) continue;
      if (!entry.text.empty()) entry.changed = revision_;
      std::string().swap(entry.text);
      ++dropped;
    }
  }
  if (dropped <= kMostDropped) return;
  horizon_ = revision_;
  for (auto& [table, rows] : tables_)
    std::erase_if(rows, [](const auto& row) { return row.second.text.empty(); });
}

void Journal::amend(const char* table, std::string id, const Json& row) {
  put(table, std::move(id), row);
  ++revision_;
}

std::string Journal::since(std::string_view cursor) const {
  std::uint64_t known = 0;
  if (takePrefix(cursor, prefix_))
    std::from_chars(cursor.data(), cursor.data() + cursor.size(), known);
  const bool whole = known == 0 || known < horizon_ || known > revision_;
  std::string text =
      fmt::format(R"({{"cursor":"{}{}","whole":{},"tables":{{)", prefix_, revision_, whole);
  if (!whole && known == revision_) return text + "}}";
  for (const auto& [table, rows] : tables_) {
    bool any = false;
    for (const auto& [id, entry] : rows) {
      if (whole ? entry.text.empty() : entry.changed <= known) continue;
      if (any) {
        text += ',';
      } else {
        text += fmt::format(R"({}"{}":{{)", text.back() == '{' ? "" : ",", table);
      }
      any = true;
      text.append(serialize(Json(id))).append(":");
      text += entry.text.empty() ? "null" : std::string_view(entry.text);
    }
    if (any) text += '}';
  }
  return text + "}}";
}

}  // namespace muster::dashboard
