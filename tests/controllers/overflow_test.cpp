#include "controllers/runtime/overflow.h"

#include <gmock/gmock.h>

#include "tests/support/manual_scheduler.h"

namespace muster::controllers {
namespace {

TEST(Overflow, ThoseWhoFindNoPlaceComeBackOnceEachInOrderAndHoldUpNoOtherNamespace) {
  test::ManualScheduler clock;
  WorkQueue queue(clock, [] {});
  Overflow overflow(clock, queue);
  std::vector<Overflow::Place> held;
  while (auto place = overflow.enter({"busy", "z"})) held.push_back(std::move(place));
  EXPECT_EQ(std::ssize(held), Overflow::kPlaces);
  for (const char* name : {"b", "z", "a"}) EXPECT_EQ(overflow.enter({"busy", name}), nullptr);
  EXPECT_NE(overflow.enter({"quiet", "a"}), nullptr);

  const auto afterASecond = [&] {
    clock.advance(std::chrono::seconds(1));
    return queue.take();
  };
  EXPECT_THAT(afterASecond(), testing::IsEmpty());
  held.clear();
  EXPECT_THAT(afterASecond(),
              testing::ElementsAre(Key{"busy", "z"}, Key{"busy", "b"}, Key{"busy", "a"}));
  EXPECT_THAT(afterASecond(), testing::IsEmpty());
}

}  // namespace
}  // namespace muster::controllers
