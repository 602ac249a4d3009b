#include "kube/writer.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "kube/event_recorder.h"
#include "tests/support/json_literal.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scripted_api_server.h"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

struct WriterRig {
  explicit WriterRig(WriterLimits limits = {.concurrency = 1}) : writer(clock, server, limits) {}

  // The body tells the writes apart, and its part before a dot names the object.
  void submit(const std::string& body, WriteClass writeClass = WriteClass::Decision,
              const char* lane = "", const char* subresource = "") {
    writer.submit(
        {.request = {.verb = Verb::MergePatch,
                     .resource = api::kJobs,
                     .key = {"ns", body.substr(0, body.find('.'))},
                     .subresource = subresource,
                     .body = body},
         .writeClass = writeClass,
         .lane = lane,
         .sending = [this, body] { sent.push_back(body); },
         .done = [this, body](const Outcome& outcome) { outcomes.emplace(body, outcome); }});
  }
  void answerAll() {
    for (clock.advance(); !server.open().empty(); clock.advance()) server.next().reply(200);
  }

  test::ManualScheduler clock;
  test::ScriptedApiServer server;
  Writer writer;
  std::vector<std::string> sent;
  std::map<std::string, Outcome> outcomes;
};

TEST(Writer, AnAnswerIsDoneRefusedOrUnknown) {
  using enum Outcome::Kind;
  const std::vector<std::pair<Reply, Outcome>> cases{
      {{201, R"({"a":1})"}, {Done, 201, "", "", test::json(R"({"a":1})")}},
      {{409, R"({"kind":"Status","reason":"Conflict","message":"stale"})"},
       {Refused, 409, "Conflict", "stale"}},
      {{503, "busy\n", 1s}, {Unknown, 503, "", "busy"}},
      {{.failure = "timed out"}, {Unknown, 0, "", "timed out"}},
      {{.failure = "refused", .neverSent = true}, {Refused, 0, "", "refused"}},
  };
  for (const auto& [reply, expected] : cases) {
    WriterRig rig;
    rig.submit("a");
    rig.clock.advance();
    rig.server.next().reply(reply);
    const Outcome& got = rig.outcomes.at("a");
    EXPECT_TRUE(got.kind == expected.kind && got.object == expected.object) << reply.code;
    EXPECT_EQ(std::tie(got.code, got.reason, got.message),
              std::tie(expected.code, expected.reason, expected.message));
    EXPECT_TRUE(rig.writer.idle());
  }
}

TEST(Writer, AnObjectHasOneWriteInFlightAndOthersPassIt) {
  WriterRig rig({.concurrency = 2});
  rig.submit("a.spec");
  rig.submit("a.status", WriteClass::Decision, "", "status");
  rig.submit("b");
  rig.submit("c");
  rig.clock.advance();
  EXPECT_THAT(rig.sent, ElementsAre("a.spec", "b"));
  EXPECT_TRUE(rig.writer.inFlight(api::kJobs, {"ns", "a"}));
  EXPECT_FALSE(rig.writer.inFlight(api::kJobs, {"ns", "c"}));
  rig.answerAll();
  EXPECT_THAT(rig.sent, ElementsAre("a.spec", "b", "a.status", "c"));
}

TEST(Writer, OnlyTheLatestIntentLeavesInThePlaceOfTheFirst) {
  WriterRig rig;
  for (const char* body : {"a.1", "b.1", "c.1", "d.1", "a.2"}) rig.submit(body, WriteClass::Reason);
  rig.submit("c.2");
  rig.writer.withdraw(api::kJobs, {"ns", "d"});
  rig.answerAll();
  EXPECT_THAT(rig.sent, ElementsAre("c.2", "a.2", "b.1"));
  EXPECT_THAT(rig.outcomes, SizeIs(3));
  EXPECT_TRUE(rig.writer.idle());
}

TEST(Writer, LanesTakeTurnsAndKeepTheirOrder) {
  WriterRig rig;
  for (const char* body : {"x3", "x1", "x2"}) rig.submit(body, WriteClass::Create, "x");
  for (const char* body : {"y2", "y1"}) rig.submit(body, WriteClass::Create, "y");
  rig.answerAll();
  EXPECT_THAT(rig.sent, ElementsAre("x3", "y2", "x1", "y1", "x2"));
}

TEST(Writer, UnderLoadUrgentClassesGetMoreTurnsAndNoneStarves) {
  WriterRig rig;
  for (int index = 0; index < 100; ++index) {
    for (int rank = 0; rank < 5; ++rank)
      rig.submit(fmt::format("{}-{}", rank, index), WriteClass(rank));
  }
  rig.answerAll();
  std::array<int, 5> turns{};
  for (int index = 0; index < 100; ++index) ++turns.at(rig.sent[index][0] - '0');
  EXPECT_GT(turns[0], 50);
  EXPECT_TRUE(std::ranges::is_sorted(turns, std::greater<>()));
  EXPECT_GT(turns[4], 0);
}

TEST(Writer, OnlyEventsAreDroppedAndTheyLeaveRoomForDecisions) {
  WriterRig rig({.concurrency = 4, .maxQueuedEvents = 3});
  for (const char* body : {"e1", "e2", "e3", "e4"}) rig.submit(body, WriteClass::Event);
  rig.clock.advance();
  for (const char* body : {"a", "b", "c", "d"}) rig.submit(body, WriteClass::QueueStatus);
  rig.clock.advance();
  EXPECT_THAT(rig.sent, ElementsAre("e1", "a", "b", "c"));
  rig.answerAll();
  EXPECT_THAT(rig.sent, SizeIs(7));
  EXPECT_EQ(rig.writer.stats().droppedEvents, 1);
}

TEST(Writer, ReasonsGiveWayWhileACreateIsInFlightAndThenTakeAllRoom) {
  WriterRig rig({.concurrency = 8});
  rig.submit("create", WriteClass::Create);
  for (const char* body : {"r1", "r2", "r3"}) rig.submit(body, WriteClass::Reason);
  rig.clock.advance();
  EXPECT_THAT(rig.sent, ElementsAre("create", "r1"));
  rig.server.next().reply(201);
  rig.clock.advance();
  EXPECT_THAT(rig.sent, ElementsAre("create", "r1", "r2", "r3"));
}

TEST(Writer, WhileADecisionIsInFlightEventsShareTheSlotOfReasonsAndDoNotStarve) {
  WriterRig rig({.concurrency = 16});
  rig.submit("start");
  for (const char* body : {"q1", "q2"}) rig.submit(body, WriteClass::QueueStatus);
  rig.submit("event", WriteClass::Event);
  for (int index = 0; index < 40; ++index) rig.submit(std::to_string(index), WriteClass::Reason);
  rig.clock.advance();
  EXPECT_THAT(rig.sent, ElementsAre("start", "0", "q1"));
  while (rig.sent.size() < 40) {
    rig.server.open().back()->reply(200);
    rig.clock.advance();
  }
  EXPECT_THAT(rig.sent, testing::Contains("event"));
}

TEST(Writer, ABurstIsFollowedByTheSteadyRate) {
  WriterRig rig({.concurrency = 100, .qps = 10, .burst = 3});
  for (int index = 0; index < 20; ++index) rig.submit(std::to_string(index));
  rig.clock.advance();
  EXPECT_THAT(rig.sent, SizeIs(3));
  rig.clock.advance(1s);
  EXPECT_THAT(rig.sent, SizeIs(13));
}

TEST(Writer, AThrottledWriteIsRepeatedAfterRetryAfterUnlessOvertaken) {
  WriterRig rig;
  rig.submit("a.1");
  rig.clock.advance();
  rig.server.next().reply({.code = 429, .retryAfter = 3s});
  rig.clock.advance(2999ms);
  EXPECT_THAT(rig.server.open(), IsEmpty());
  rig.clock.advance(1ms);
  rig.server.next().reply({.code = 429});
  rig.submit("a.2");
  rig.clock.advance(1s);
  EXPECT_EQ(rig.outcomes.at("a.1").kind, Outcome::Kind::Refused);
  EXPECT_EQ(rig.server.next().request.body, "a.2");
  EXPECT_THAT(rig.sent, ElementsAre("a.1", "a.2"));
}

TEST(Writer, AWriteThatIsNotRepeatableWaitsOutRetryAfterAndEndsRefused) {
  WriterRig rig;
  std::optional<Outcome::Kind> ending;
  rig.writer.submit(
      {.done = [&](const Outcome& outcome) { ending = outcome.kind; }, .repeatable = false});
  rig.clock.advance();
  rig.server.next().reply({.code = 429, .retryAfter = 3s});
  rig.clock.advance(2999ms);
  EXPECT_FALSE(ending);
  rig.clock.advance(1min);
  EXPECT_EQ(ending, Outcome::Kind::Refused);
  EXPECT_THAT(rig.server.calls, SizeIs(1));
}

TEST(Writer, ASlowServerGetsFewerWritesAtOnceUntilItIsQuickAgain) {
  WriterRig rig({.concurrency = 16});
  for (int object = 0; object < 200; ++object) rig.submit(std::to_string(object));
  const auto inFlightAfterARoundOf = [&](Duration wait) {
    rig.clock.advance();
    rig.clock.advance(wait);
    for (auto left = rig.server.open().size(); left > 0; --left) rig.server.next().reply(200);
    rig.clock.advance(1ms);
    return rig.server.open().size();
  };
  EXPECT_EQ(inFlightAfterARoundOf(1s), 16);
  EXPECT_EQ(inFlightAfterARoundOf(3s), 8);
  EXPECT_EQ(inFlightAfterARoundOf(1s), 9);
  EXPECT_EQ(inFlightAfterARoundOf(3s), 4);
  EXPECT_EQ(inFlightAfterARoundOf(1s), 5);
  EXPECT_EQ(inFlightAfterARoundOf(3s), 4);
  EXPECT_EQ(rig.writer.stats().allowedInFlight, 4);
}

TEST(Writer, AServerThatShedsLoadHalvesThePaceOnceForAllThatHadLeft) {
  WriterRig rig({.concurrency = 16});
  for (const char* body : {"a", "b", "c"}) rig.submit(body);
  rig.clock.advance();
  for (const int code : {429, 503, 504}) rig.server.next().reply(code);
  EXPECT_EQ(rig.writer.stats().allowedInFlight, 8);
}

TEST(Writer, AnEvictionThatABudgetRefusesSlowsNothing) {
  WriterRig rig({.concurrency = 16});
  rig.submit("a", WriteClass::Decision, "", "eviction");
  rig.clock.advance();
  rig.server.next().reply(429);
  EXPECT_EQ(rig.writer.stats().allowedInFlight, 16);
}

TEST(Writer, NothingLeavesAtItsDeadlineEvenAfterAFreeze) {
  WriterRig rig({.concurrency = 2});
  const Instant deadline = rig.clock.monotonic() + 10s;
  rig.writer.setDeadline(deadline);
  rig.submit("a");
  rig.clock.advance();
  EXPECT_EQ(rig.server.next().request.sendBy, deadline);
  rig.server.next().reply({.code = 429});
  rig.submit("b");
  rig.clock.freezeFor(10s);
  rig.clock.advance(1min);
  EXPECT_THAT(rig.server.calls, SizeIs(1));
  rig.writer.setDeadline(rig.clock.monotonic() + 10s);
  rig.answerAll();
  EXPECT_THAT(rig.sent, ElementsAre("a", "b"));
}

TEST(Writer, DrainingSendsNoMoreAndWaitsForWhatHasLeft) {
  WriterRig rig({.concurrency = 2});
  for (const char* body : {"a", "b", "c"}) rig.submit(body);
  rig.clock.advance();
  rig.server.next().reply({.code = 429, .retryAfter = 30s});
  bool drained = false;
  rig.writer.drain([&] { drained = true; });
  rig.clock.advance();
  EXPECT_FALSE(drained);
  rig.answerAll();
  EXPECT_TRUE(drained);
  EXPECT_THAT(rig.server.calls, SizeIs(2));
}

struct EventsTest : testing::Test, WriterRig {
  void record(const std::string& message, const std::string& name = "train") {
    recorder.record(api::kJobs, {.key = {"ns", name}, .uid = {"u"}}, {"Pending", message});
  }

  EventRecorder recorder{clock, writer, "muster"};
};

TEST_F(EventsTest, RepeatsFoldIntoOneEventThatIsMadeAgainOnceItHasExpired) {
  record("waits");
  record("waits");
  clock.advance();
  const Json created = server.next().body();
  const Key key = server.next().request.key;
  EXPECT_EQ(asText(at(created, "involvedObject", "uid")), "u");
  EXPECT_EQ(asInteger(at(created, "count")), 2);
  answerAll();
  clock.advance(2h);
  record("waits");
  clock.advance();
  EXPECT_EQ(server.next().body(),
            test::json(R"({"count":3,"lastTimestamp":"2030-01-01T02:00:00Z"})"));
  server.next().reply(404);
  clock.advance();
  EXPECT_EQ(server.next().request.verb, Verb::Create);
  EXPECT_EQ(server.next().request.key, key);
}

TEST_F(EventsTest, ANoisyObjectIsLimitedAndDoesNotSilenceOthers) {
  for (int index = 0; index < 30; ++index) record(std::to_string(index));
  record("quiet", "other");
  clock.advance(5min);
  record("allowed again");
  record("held back");
  answerAll();
  EXPECT_THAT(server.calls, SizeIs(27));
  EXPECT_EQ(recorder.suppressed(), 6);
}

TEST_F(EventsTest, AnyObjectAndMessageMakeAValidEvent) {
  std::string message = "x";
  for (int index = 0; index < 1000; ++index) message += "é";
  recorder.record(api::kClusterQueues, {.key = {"", std::string(253, 'q')}},
                  {"Odd", message, true});
  clock.advance();
  EXPECT_EQ(server.next().request.key.ns, "default");
  EXPECT_LE(server.next().request.key.name.size(), 253);
  EXPECT_EQ(asText(at(server.next().body(), "message")), message.substr(0, 1023));
  EXPECT_EQ(asText(at(server.next().body(), "type")), "Warning");
}

}  // namespace
}  // namespace muster::kube
