#include "endpoints/readiness.h"

#include <gtest/gtest.h>

#include "tests/support/manual_scheduler.h"

namespace muster::endpoints {
namespace {

struct ReadinessTest : testing::Test {
  ReadinessTest() {
    readiness.addTo(router);
    readiness.await([this] { return warm; });
  }

  int statusAfter(Duration span) {
    clock.advance(span);
    int status = 0;
    router.handle({.method = "GET", .path = "/readyz"},
                  [&](const net::ServerResponse& response) { status = response.status; });
    return status;
  }

  bool warm = false;
  test::ManualScheduler clock;
  Router router;
  Readiness readiness{clock};
};

TEST_F(ReadinessTest, LastsFromWarmCachesToTheStop) {
  EXPECT_EQ(statusAfter(std::chrono::seconds(30)), 503);
  warm = true;
  EXPECT_EQ(statusAfter(std::chrono::seconds(1)), 200);
  readiness.retire();
  EXPECT_EQ(statusAfter(Readiness::kLongestWarmUp), 503);
}

TEST_F(ReadinessTest, AListThatHangsDoesNotKeepTheConversionWebhookAwayForEver) {
  EXPECT_EQ(statusAfter(Readiness::kLongestWarmUp + std::chrono::seconds(1)), 200);
}

}  // namespace
}  // namespace muster::endpoints
