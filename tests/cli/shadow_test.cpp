#include <gmock/gmock.h>

#include "cli/read_only_server.h"
#include "cli/shadow/referee.h"
#include "tests/support/manual_scheduler.h"

namespace muster::cli::shadow {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;

Instant second(int number) {
  return Instant(seconds(100 + number));
}

engine::Admit admitOn(const char* name, const char* flavor) {
  return {{"team", name}, {"gpus", {{.flavors = {{"cpu", flavor}}, .count = 2}}}};
}

Decision made(const engine::Admit& admit) {
  return Decision::admitting(admit.workload, admit.admission);
}

TEST(Referee, AnAdmissionAgreesOnlyOnTheSameFlavors) {
  Referee referee(seconds(10));
  referee.expect({{admitOn("a", "spot"), admitOn("b", "spot")}}, second(0));
  EXPECT_FALSE(referee.judge(made(admitOn("a", "spot")), second(1)));
  const auto difference = referee.judge(made(admitOn("b", "reserved")), second(1));
  ASSERT_TRUE(difference);
  EXPECT_EQ(difference->kueue, "admitted it to gpus (main: 2 on reserved)");
  EXPECT_EQ(difference->muster, "would admit it to gpus (main: 2 on spot)");
  EXPECT_TRUE(referee.overdue(second(60)).empty());
}

TEST(Referee, KueueMayActOnAStateThatHasJustPassed) {
  Referee referee(seconds(10));
  referee.expect({{admitOn("a", "spot"), admitOn("b", "spot")}}, second(0));
  const auto why =
      std::make_shared<engine::WaitingReason>(engine::WaitingReason{"Pending", "full"});
  referee.expect({{admitOn("urgent", "spot")}, {}, {{{"team", "b"}, why}}}, second(5));
  EXPECT_FALSE(referee.judge(made(admitOn("a", "spot")), second(7)));
  EXPECT_EQ(referee.judge(made(admitOn("b", "spot")), second(8)).value().muster,
            "would keep it waiting, and admit team/urgent: full");
}

TEST(Referee, AWishIsOverdueOnceAndOnlyAfterKueueHasGoneQuietInThatQueue) {
  Referee referee(seconds(10));
  referee.expect({{admitOn("a", "spot"), admitOn("b", "spot")}}, second(0));
  EXPECT_FALSE(referee.judge(made(admitOn("a", "spot")), second(9)));
  referee.expect({{admitOn("b", "spot")}}, second(9));
  EXPECT_TRUE(referee.overdue(second(18)).empty());
  EXPECT_EQ(referee.overdue(second(19)).at(0).workload.name, "b");
  referee.expect({{admitOn("b", "spot")}}, second(20));
  EXPECT_TRUE(referee.overdue(second(60)).empty());
}

TEST(Referee, AnotherVictimIsADifferenceThatNamesMustersOwn) {
  Referee referee(seconds(10));
  referee.expect({{}, {{{"team", "young"}, {"team", "urgent"}}}}, second(0));
  EXPECT_EQ(referee.judge(Decision::preempting({"team", "old"}), second(1)).value().muster,
            "would let it run, and preempt team/young");
  EXPECT_EQ(referee.overdue(second(10)).at(0).muster, "would preempt it for team/urgent");
}

// Each watch gets the lines that the test gives it.
struct HandFedServer final : kube::ApiServer {
  net::Handle send(kube::Request request, std::function<void(kube::Reply)> /*done*/) override {
    sent.push_back(request.verb);
    return {};
  }
  net::Handle watch(kube::Request /*request*/, std::function<void(std::string_view)> onEvent,
                    std::function<void(kube::Reply)> /*ended*/) override {
    watches.push_back(std::move(onEvent));
    return {};
  }

  std::vector<kube::Verb> sent;
  std::vector<std::function<void(std::string_view)>> watches;
};

TEST(ReadOnlyServer, NoWriteGetsThrough) {
  using kube::Verb;
  test::ManualScheduler clock;
  HandFedServer cluster;
  ReadOnlyServer server(clock, cluster, {});
  std::vector<int> codes;
  for (const Verb verb : {Verb::Get, Verb::List, Verb::Create, Verb::Update, Verb::MergePatch,
                          Verb::Apply, Verb::Delete}) {
    const net::Handle call =
        server.send({verb}, [&](const kube::Reply& reply) { codes.push_back(reply.code); });
    clock.advance(seconds(1));
  }
  EXPECT_THAT(cluster.sent, ElementsAre(Verb::Get, Verb::List));
  EXPECT_EQ(codes, std::vector(5, 409));
}

TEST(ReadOnlyServer, EventsOfAllWatchesPlayInTheOrderOfTheirVersions) {
  test::ManualScheduler clock;
  HandFedServer cluster;
  ReadOnlyServer server(clock, cluster, seconds(1));
  const auto event = [](int version) {
    return fmt::format(R"({{"object":{{"metadata":{{"resourceVersion":"{}"}}}}}})", version);
  };
  std::vector<std::string> played;
  const auto play = [&](std::string_view line) { played.emplace_back(line); };
  const net::Handle jobs = server.watch({}, play, {});
  const net::Handle workloads = server.watch({}, play, {});
  net::Handle cancelled = server.watch({}, play, {});
  cluster.watches[1](event(10));
  cluster.watches[2](event(11));
  cluster.watches[0](event(9));
  cancelled = {};
  EXPECT_TRUE(played.empty());
  clock.advance(seconds(2));
  EXPECT_THAT(played, ElementsAre(event(9), event(10)));
}

}  // namespace
}  // namespace muster::cli::shadow
