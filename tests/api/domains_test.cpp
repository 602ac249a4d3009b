#include "api/domains.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "api/codec.h"
#include "api/validation/checker.h"

namespace muster::api {
namespace {

std::size_t storedSize(const TopologyAssignment& assignment) {
  return serialize(toJson(Admission{"q", {{.topologyAssignment = assignment}}})).size();
}

void expectValidAndLossless(const TopologyAssignment& assignment, const std::vector<Domain>& from) {
  FieldErrors errors;
  validation::check(assignment, validation::Place(errors));
  EXPECT_TRUE(errors.empty()) << errors.front().text();
  EXPECT_LE(assignment.slices.size(), 1000);
  EXPECT_TRUE(domainsOf(assignment) == from);
}

TEST(Domains, AnyListComesBackInOrder) {
  std::mt19937 random(1);
  const auto word = [&] {
    std::string text(1 + random() % 4, 'a');
    for (char& letter : text) letter = "ab-"[random() % 3];
    return text;
  };
  for (int round = 0; round < 300; ++round) {
    std::vector<Domain> domains;
    for (auto tries = random() % 40; tries > 0; --tries) {
      const Domain next{{word(), word()}, static_cast<std::int32_t>(1 + random() % 2)};
      if (std::ranges::count(domains, next.values, &Domain::values) == 0) domains.push_back(next);
    }
    expectValidAndLossless(assignmentOf({"block", "rack"}, domains), domains);
  }
}

TEST(Domains, TwentyThousandNodesTakeAFractionOfWhatAnObjectMayHold) {
  for (const int poolSize : {10, 40, 20'000}) {
    std::mt19937 random(1);
    std::vector<Domain> domains;
    domains.reserve(20'000);
    for (int node = 0; node < 20'000; ++node) {
      domains.push_back({{fmt::format("gke-training-europe-west4-h100-pool-{:04}-6f0c21ab-{:08x}",
                                      node / poolSize, random())},
                         1 + node % 2});
    }
    const TopologyAssignment assignment = assignmentOf({"kubernetes.io/hostname"}, domains);
    expectValidAndLossless(assignment, domains);
    // etcd takes 1.5 MiB.
    EXPECT_LT(storedSize(assignment), 600'000) << poolSize;
  }
}

TEST(Domains, AMalformedSliceIsSkipped) {
  const TopologySlice sound{1, {{.universal = "a"}}, {.universal = 2}};
  const TopologySlice endless{INT32_MAX, {{.universal = "b"}}, {.universal = 1}};
  const TopologySlice uncounted{1, {{.universal = "c"}}, {}};
  EXPECT_TRUE(
      (domainsOf({{"rack"}, {endless, sound, uncounted}}) == std::vector<Domain>{{{"a"}, 2}}));
}

}  // namespace
}  // namespace muster::api
