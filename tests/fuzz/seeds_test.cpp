#include <gtest/gtest.h>

#include "tests/fuzz/targets.h"

namespace muster::fuzz {
namespace {

TEST(FuzzTargets, HoldForTheirSeeds) {
  for (const Target& target : allTargets()) {
    EXPECT_FALSE(target.seeds.empty()) << target.name;
    for (const std::string& seed : target.seeds) {
      EXPECT_NO_THROW(target.check(seed)) << target.name << ": " << seed;
    }
  }
}

}  // namespace
}  // namespace muster::fuzz
