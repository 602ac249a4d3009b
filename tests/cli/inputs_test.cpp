#include "cli/inputs.h"

#include <gmock/gmock.h>

namespace muster::cli {
namespace {

TEST(Address, HasAHostAndAPort) {
  EXPECT_EQ(*parseAddress("--listen", "localhost:9443"), (Address{"localhost", 9443}));
  EXPECT_EQ(*parseAddress("--listen", "[::1]:65535"), (Address{"::1", 65535}));
  EXPECT_EQ(*parseAddress("--listen", ":0"), (Address{"", 0}));
}

TEST(Address, AMalformedOneNamesTheFlag) {
  for (const char* text :
       {"", "9443", "a:", "a:65536", "a:-1", "a:1x", "::1:80", "[:80", "https://localhost:9443"}) {
    const auto address = parseAddress("--listen", text);
    ASSERT_FALSE(address) << text;
    EXPECT_THAT(address.error().message, testing::StartsWith("--listen"));
  }
}

}  // namespace
}  // namespace muster::cli
