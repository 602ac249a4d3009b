#include "base/symbol.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "base/json.h"

namespace muster {
namespace {

TEST(Symbol, EqualTextsAreHeldOnceAndFreedWithTheLastUser) {
  const std::size_t before = Symbol::inUse();
  {
    Symbol first = "a text that only this test has";
    const Symbol second = std::string("a text that only this test has");
    EXPECT_EQ(&first.str(), &second.str());
    EXPECT_EQ(Symbol::inUse(), before + 1);
    first = {};
    EXPECT_EQ(second.str(), "a text that only this test has");
  }
  EXPECT_EQ(Symbol::inUse(), before);
}

TEST(Symbol, ComparesAsItsTextDoes) {
  const std::vector<std::string> texts{"b", "", "ab", "a", std::string("a\0b", 3), "\xff"};
  for (const std::string& one : texts) {
    for (const std::string& other : texts) {
      EXPECT_EQ(Symbol(one) <=> Symbol(other), one <=> other);
      EXPECT_EQ(Symbol(one) <=> other, one <=> other);
      EXPECT_EQ(Symbol(one) == Symbol(other), one == other);
      EXPECT_EQ(one == Symbol(other), one == other);
    }
  }
  EXPECT_EQ(Symbol(""), Symbol());
}

TEST(Symbol, IsTextInJsonAndInMessages) {
  const Symbol name = "team";
  const Json json = JsonObject{{"labels", {{name, name}}}, {"name", name}};
  EXPECT_EQ(serialize(json), R"({"labels":{"team":"team"},"name":"team"})");
  EXPECT_EQ(fmt::format("{:>5}", name), " team");
  EXPECT_EQ("a " + name + '/' + name, "a team/team");
}

TEST(Symbol, ThreadsMayMakeAndDropTheSameTextAtOnce) {
  const std::size_t before = Symbol::inUse();
  std::atomic<int> wrong = 0;
  const auto churn = [&wrong] {
    for (int round = 0; round < 20'000; ++round) {
      const std::string text = fmt::format("shared between threads {}", round % 3);
      const std::vector<Symbol> copies(2, Symbol(text));
      if (copies.back() != text) ++wrong;
    }
  };
  std::thread other(churn);
  churn();
  other.join();
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(Symbol::inUse(), before);
}

}  // namespace
}  // namespace muster
