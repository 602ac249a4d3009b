#include "kube/leader_election.h"

#include <gmock/gmock.h>

#include "net/log.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scripted_api_server.h"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;

struct Candidate {
  Candidate(net::Scheduler& clock, const char* identity)
      : election(clock, server, {.lease = {"ns", "lease"}, .identity = identity},
                 {.acquired = [this] { ++acquired; },
                  .renewed = [this](Instant until) { deadline = until; },
                  .lost = [this] { ++lost; }}) {}

  test::ScriptedApiServer server;
  LeaderElection election;
  int acquired = 0;
  int lost = 0;
  Instant deadline;
  bool reachable = true;
  // How many of its next writes land without an answer.
  int repliesToLose = 0;
  std::map<const void*, Instant> timeouts;
};

// Two candidates, and the one Lease that their servers share.
struct ElectionTest : testing::Test {
  static constexpr Duration kTick = 50ms;

  void SetUp() override {
    log::setLevel(log::Level::Off);
    a.election.start();
    run(1s);
    b.election.start();
    run(1s);
    ASSERT_TRUE(a.election.leading());
  }

  void run(Duration span) {
    for (; span > Duration(); span -= kTick) {
      clock.advance(kTick);
      for (Candidate* candidate : {&a, &b}) {
        for (auto* call : candidate->server.open()) serve(*candidate, *call);
      }
      ASSERT_FALSE(a.election.leading() && b.election.leading());
    }
  }

  void serve(Candidate& from, test::ScriptedApiServer::Call& call) {
    if (!call.done) return;
    const auto [timeout, fresh] =
        from.timeouts.emplace(&call, clock.monotonic() + call.request.timeout);
    if (clock.monotonic() >= timeout->second) return call.reply({.failure = "timed out"});
    if (!fresh || !from.reachable) return;
    if (call.request.verb == Verb::List) {
      return call.reply(200, JsonObject{{"metadata", JsonObject{{"resourceVersion", "0"}}}});
    }
    if (call.request.verb == Verb::Get) return call.reply(lease.is_null() ? 404 : 200, lease);
    if (at(call.body(), "metadata", "resourceVersion") !=
        at(lease, "metadata", "resourceVersion")) {
      return call.reply(409);
    }
    store(call.body());
    if (from.repliesToLose > 0) {
      --from.repliesToLose;
    } else {
      call.reply(200, lease);
    }
  }

  void store(Json next) {
    lease = std::move(next);
    ensure(lease, "metadata", "resourceVersion") = std::to_string(++version);
    for (auto* watch : b.server.open(true)) {
      if (b.reachable && watchWorks) watch->emit("MODIFIED", lease);
    }
  }

  test::ManualScheduler clock;
  Candidate a{clock, "a"};
  Candidate b{clock, "b"};
  Json lease;
  int version = 0;
  bool watchWorks = true;
};

TEST_F(ElectionTest, ALeaderThatRenewsKeepsTheLeaseWithOneWriteEachPeriod) {
  const std::size_t before = a.server.calls.size();
  run(60s);
  EXPECT_EQ(a.server.calls.size() - before, 30);
  EXPECT_EQ(std::tuple(a.acquired, a.lost, b.acquired), std::tuple(1, 0, 0));
  EXPECT_LE(a.deadline, clock.monotonic() + 10s);
}

TEST_F(ElectionTest, AStandbyTakesOverSoonAfterAReleaseEvenWithNoWatch) {
  watchWorks = false;
  bool released = false;
  a.election.release([&] { released = true; });
  run(1500ms);
  EXPECT_TRUE(released);
  EXPECT_EQ(std::tuple(a.lost, b.acquired), std::tuple(0, 1));
  EXPECT_EQ(asInteger(at(lease, "spec", "leaseTransitions")), 1);
  EXPECT_EQ(asInteger(at(lease, "spec", "leaseDurationSeconds")), 15);
}

TEST_F(ElectionTest, ALeaderThatIsCutOffStopsBeforeTheStandbyBegins) {
  run(4s);
  a.reachable = false;
  const Instant lastRenewal = a.deadline - 10s;
  run(a.deadline - clock.monotonic());
  EXPECT_EQ(a.lost, 1);
  run(lastRenewal + 15s - clock.monotonic());
  EXPECT_EQ(b.acquired, 0);
  run(5 * kTick);
  EXPECT_EQ(b.acquired, 1);
}

TEST_F(ElectionTest, ARenewalWhoseReplyIsLostDoesNotCostTheLease) {
  a.repliesToLose = 1;
  run(30s);
  EXPECT_EQ(std::tuple(a.repliesToLose, a.lost, b.acquired), std::tuple(0, 0, 0));
}

TEST_F(ElectionTest, AFrozenLeaderSendsNothingWhenItWakes) {
  const std::size_t before = a.server.calls.size();
  clock.freezeFor(11s);
  EXPECT_FALSE(a.election.leading());
  run(1s);
  EXPECT_EQ(a.lost, 1);
  EXPECT_EQ(a.server.calls.size(), before);
}

TEST_F(ElectionTest, ADeletedLeaseDoesNotMakeTwoLeaders) {
  lease = nullptr;
  run(30s);
  EXPECT_EQ(std::tuple(a.lost, b.acquired), std::tuple(0, 0));
  EXPECT_EQ(asText(at(lease, "spec", "holderIdentity")), "a");
}

TEST_F(ElectionTest, AnotherHolderIsTimedByItsOwnDurationNotItsTimestamps) {
  Json taken = lease;
  ensure(taken, "spec") = JsonObject{{"holderIdentity", "kueue"},
                                     {"leaseDurationSeconds", 40},
                                     {"renewTime", "2001-01-01T00:00:00.000000Z"}};
  store(taken);
  run(39s);
  EXPECT_EQ(std::tuple(a.lost, b.acquired), std::tuple(1, 0));
  run(2s);
  EXPECT_EQ(b.acquired, 1);
}

TEST_F(ElectionTest, ReleasingEndsInTimeAndLeavesAnothersLeaseAlone) {
  int released = 0;
  b.election.release([&] { ++released; });
  a.reachable = false;
  a.election.release([&] { ++released; });
  run(10s);
  EXPECT_EQ(released, 2);
  EXPECT_EQ(asText(at(lease, "spec", "holderIdentity")), "a");
}

}  // namespace
}  // namespace muster::kube
