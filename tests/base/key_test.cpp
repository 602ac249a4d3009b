#include "base/key.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace muster {
namespace {

TEST(ResourceVersion, OrdersAsAnIntegerOfAnyLength) {
  const std::vector<std::string> rising{"",
                                        "0",
                                        "9",
                                        "10",
                                        "9223372036854775807",
                                        "9999999999999999999",
                                        "18446744073709551615",
                                        "18446744073709551616",
                                        "100000000000000000000"};
  for (std::size_t i = 0; i < rising.size(); ++i) {
    for (std::size_t j = 0; j < rising.size(); ++j) {
      EXPECT_EQ(ResourceVersion(rising[i]) <=> ResourceVersion(rising[j]), i <=> j)
          << rising[i] << " and " << rising[j];
    }
  }
}

TEST(ResourceVersion, GoesBackToTheServerAsItCame) {
  for (const std::string text : {"", "0", "42", "007", "-1", "12a", "18446744073709551616"}) {
    EXPECT_EQ(ResourceVersion(text).text(), text);
    EXPECT_EQ(ResourceVersion(text).empty(), text.empty());
  }
}

}  // namespace
}  // namespace muster
