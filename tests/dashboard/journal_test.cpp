#include "dashboard/journal.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/support/json_literal.h"

namespace muster::dashboard {
namespace {

Json changesOf(const Journal& journal, const Json& earlier = {}) {
  return test::json(journal.since(asText(at(earlier, "cursor"))));
}

TEST(Journal, GivesOnlyWhatHasChangedSinceTheCursor) {
  Journal journal(1);
  for (const char* id : {"same", "changed", "dropped"}) journal.put("t", id, 1);
  journal.close();
  const Json first = changesOf(journal);
  EXPECT_EQ(at(first, "whole"), true);

  journal.put("t", "same", 1);
  journal.put("t", "changed", 2);
  journal.put("u", "\"new\"", 3);
  journal.close();
  const Json second = changesOf(journal, first);
  EXPECT_EQ(at(second, "whole"), false);
  EXPECT_EQ(at(second, "tables"),
            test::json(R"({"t": {"changed": 2, "dropped": null}, "u": {"\"new\"": 3}})"));
  EXPECT_EQ(at(changesOf(journal, second), "tables"), JsonObject());
  EXPECT_EQ(at(changesOf(journal), "tables", "t"), test::json(R"({"same": 1, "changed": 2})"));
}

TEST(Journal, IsWholeForACursorThatItCannotContinue) {
  Journal journal(1);
  for (std::size_t row = 0; row <= Journal::kMostDropped; ++row)
    journal.put("t", std::to_string(row), 1);
  journal.close();
  const Json old = changesOf(journal);
  journal.close();
  EXPECT_EQ(at(changesOf(journal, old), "whole"), true);
  for (const char* cursor : {"2.2", "1.3", "1.", "1.-1", "1.99999999999999999999999", "?"})
    EXPECT_EQ(at(test::json(journal.since(cursor)), "whole"), true) << cursor;
  EXPECT_EQ(at(test::json(journal.since("1.2")), "whole"), false);
}

TEST(Journal, BringsAReaderUpToDateHoweverManyEditionsItMissed) {
  std::mt19937 random(7);
  Journal journal(1);
  JsonObject copy;
  Json last;
  for (int edition = 0; edition < 300; ++edition) {
    JsonObject truth;
    for (int row = 0; row < 6; ++row) {
      if (random() % 3 > 0) truth[std::to_string(row)] = static_cast<int>(random() % 2);
    }
    for (const auto& row : truth) journal.put("t", std::string(row.key()), row.value());
    journal.close();
    if (random() % 4 == 0) journal.amend("t", "0", truth["0"] = edition);
    if (random() % 3 > 0) continue;
    last = changesOf(journal, last);
    for (const auto& row : members(at(last, "tables", "t"))) {
      copy[row.key()] = row.value();
      if (row.value().is_null()) copy.erase(row.key());
    }
    ASSERT_EQ(copy, truth) << edition;
  }
}

}  // namespace
}  // namespace muster::dashboard
