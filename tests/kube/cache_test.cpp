#include "kube/cache.h"

#include <gmock/gmock.h>

#include "api/meta.h"
#include "net/log.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scripted_api_server.h"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The UID is the name unless it is given.
Json pod(const std::string& name, int version, const std::string& uid = "") {
  return JsonObject{{"metadata", JsonObject{{"namespace", "ns"},
                                            {"name", name},
                                            {"uid", uid.empty() ? name : uid},
                                            {"resourceVersion", std::to_string(version)}}}};
}

Json podList(int version, const JsonArray& pods, const char* next = "") {
  return JsonObject{
      {"metadata", JsonObject{{"resourceVersion", std::to_string(version)}, {"continue", next}}},
      {"items", pods}};
}

struct WatchedPods {
  using Pointer = Cache<api::ObjectMeta>::Pointer;

  WatchedPods() {
    log::setLevel(log::Level::Off);
    cache.onChange([this](const Pointer& before, const Pointer& after) {
      changes.push_back(label(before) + ">" + label(after));
    });
    cache.start();
  }

  static std::string label(const Pointer& meta) {
    return meta ? meta->uid.text + "@" + meta->resourceVersion.text() : "";
  }
  void sync(int version, const JsonArray& pods) {
    server.next().reply(200, podList(version, pods));
    changes.clear();
    reads = 0;
  }
  void expire() { server.stream().emit("ERROR", JsonObject{{"kind", "Status"}, {"code", 410}}); }

  test::ManualScheduler clock;
  test::ScriptedApiServer server;
  int reads = 0;
  std::string lastKind;
  Cache<api::ObjectMeta> cache{clock, server, api::kPods, [this](const Json& json) {
                                 ++reads;
                                 lastKind = asText(at(json, "kind"));
                                 return api::readMetadata(json);
                               }};
  std::vector<std::string> changes;
};

struct CacheTest : testing::Test, WatchedPods {};

TEST_F(CacheTest, PagesAppearTogetherAndTheWatchBeginsAtTheirVersion) {
  EXPECT_EQ(server.next().request.limit, 500);
  server.next().reply(200, podList(9, {pod("a", 1)}, "more"));
  EXPECT_FALSE(cache.synced());
  EXPECT_EQ(cache.size(), 0);
  EXPECT_EQ(server.next().request.continueToken, "more");
  server.next().reply(200, podList(9, {pod("b", 2)}));
  EXPECT_TRUE(cache.healthy());
  EXPECT_THAT(changes, ElementsAre(">a@1", ">b@2"));
  EXPECT_EQ(lastKind, "Pod");
  EXPECT_EQ(server.stream().request.resourceVersion.text(), "9");
}

TEST_F(CacheTest, AnExpiredContinueTokenDropsThePagesSoFar) {
  server.next().reply(200, podList(9, {pod("a", 1)}, "more"));
  server.next().reply(410);
  clock.advance(2s);
  EXPECT_EQ(server.next().request.continueToken, "");
  server.next().reply(200, podList(20, {pod("b", 2)}));
  EXPECT_THAT(changes, ElementsAre(">b@2"));
}

TEST_F(CacheTest, AListThatKeepsOutlastingItsTokenTakesLargerPages) {
  for (const int limit : {500, 2000, 8000, 32000, 32000}) {
    EXPECT_EQ(server.next().request.limit, limit);
    server.next().reply(200, podList(9, {}, "more"));
    server.next().reply(410);
    clock.advance(30s);
  }
  sync(20, {});
  clock.advance(5s);
  expire();
  EXPECT_EQ(server.next().request.limit, 500);
}

TEST_F(CacheTest, AWatchResumesFromTheLastEventOrBookmarkAfterACloseOrSilence) {
  sync(9, {});
  server.stream().emit("ADDED", pod("a", 10));
  server.stream().reply(200);
  EXPECT_TRUE(cache.healthy());
  EXPECT_EQ(server.stream().request.resourceVersion.text(), "10");
  clock.advance(100s);
  server.stream().emit("BOOKMARK", pod("", 15));
  clock.advance(149s);
  EXPECT_EQ(server.stream().request.resourceVersion.text(), "10");
  clock.advance(1s);
  EXPECT_EQ(server.stream().request.resourceVersion.text(), "15");
  EXPECT_THAT(changes, ElementsAre(">a@10"));
  EXPECT_EQ(cache.stats().watchRestarts, 2);
  EXPECT_EQ(cache.stats().relists, 0);
}

TEST_F(CacheTest, ARelistReportsOnlyWhatChangedAndANewUidAsDeleteThenAdd) {
  sync(9, {pod("gone", 1), pod("same", 2), pod("newer", 3), pod("reborn", 4, "old")});
  clock.advance(5s);
  expire();
  EXPECT_FALSE(cache.healthy());
  EXPECT_EQ(cache.size(), 4);
  server.next().reply(200,
                      podList(30, {pod("same", 2), pod("newer", 20), pod("reborn", 21, "new")}));
  EXPECT_THAT(changes, ElementsAre("gone@1>", "newer@3>newer@20", "old@4>", ">new@21"));
  EXPECT_EQ(reads, 2);
  EXPECT_TRUE(cache.healthy());
  EXPECT_EQ(cache.stats().relists, 1);
}

TEST_F(CacheTest, FailuresBackOffUpToHalfAMinuteAndHealthReturnsWithTheWatch) {
  sync(9, {});
  std::vector<Duration> waits;
  for (int attempt = 0; attempt < 10; ++attempt) {
    server.stream().reply({.failure = "connection refused"});
    waits.push_back(*clock.untilNext());
    clock.runNext();
    EXPECT_FALSE(cache.healthy());
  }
  EXPECT_THAT(waits.front(), testing::AllOf(testing::Ge(800ms), testing::Lt(1600ms)));
  EXPECT_THAT(waits.back(), testing::AllOf(testing::Ge(15s), testing::Le(30s)));
  EXPECT_THAT(cache.lastFailure(), HasSubstr("connection refused"));
  EXPECT_EQ(cache.stats().failures, 10);
  clock.advance(11s);
  EXPECT_TRUE(cache.healthy());
}

TEST_F(CacheTest, AServerThatEndsEveryWatchAtOnceIsNotHammered) {
  sync(9, {});
  expire();
  EXPECT_THAT(server.open(), IsEmpty());
  clock.runNext();
  sync(9, {});
  server.stream().reply(200);
  EXPECT_THAT(server.open(true), IsEmpty());
}

TEST_F(CacheTest, AMalformedAnswerLeadsToANewListAndLosesNothing) {
  sync(9, {pod("a", 1)});
  server.stream().onEvent("{\"type\": \"MODI");
  clock.runNext();
  server.next().reply({.code = 200, .body = "<html>"});
  EXPECT_EQ(cache.size(), 1);
  EXPECT_EQ(cache.stats().failures, 2);
}

TEST_F(CacheTest, RefreshWaitsForAListThatBeganAfterIt) {
  server.next().reply(200, podList(9, {pod("stale", 1)}, "more"));
  std::vector<std::string> seenWhenDone;
  cache.refresh([&] { seenWhenDone = changes; });
  EXPECT_EQ(server.next().request.continueToken, "");
  EXPECT_EQ(server.next().request.resourceVersion.text(), "");
  server.next().reply(500);
  clock.runNext();
  server.next().reply(200, podList(12, {pod("a", 11)}));
  EXPECT_THAT(seenWhenDone, ElementsAre(">a@11"));
}

TEST_F(CacheTest, OlderNewsNeitherUndoesAnObservedWriteNorReadsItAgain) {
  sync(9, {pod("a", 1)});
  cache.observe(pod("a", 12));
  cache.observe(pod("b", 13));
  server.stream().emit("MODIFIED", pod("a", 10));
  cache.refresh(nullptr);
  server.next().reply(200, podList(11, {pod("a", 10)}));
  server.stream().emit("MODIFIED", pod("a", 12));
  server.stream().emit("ADDED", pod("b", 13));
  EXPECT_THAT(changes, ElementsAre("a@1>a@12", ">b@13"));
  EXPECT_EQ(reads, 2);
}

TEST_F(CacheTest, NothingBringsBackWhatIsKnownToBeGone) {
  sync(9, {pod("a", 1), pod("b", 2)});
  server.stream().emit("DELETED", pod("a", 11));
  cache.observe(pod("a", 10));
  cache.observeGone({"ns", "b"}, {"another"});
  EXPECT_EQ(cache.size(), 1);
  cache.observeGone({"ns", "b"}, {"b"});
  server.stream().emit("MODIFIED", pod("b", 12));
  server.stream().emit("DELETED", pod("b", 13));
  server.stream().emit("ADDED", pod("b", 14, "next"));
  EXPECT_THAT(changes, ElementsAre("a@1>", "b@2>", ">next@14"));
}

TEST_F(CacheTest, AServerRestoredFromBackupWins) {
  sync(90, {pod("a", 80), pod("b", 81)});
  cache.refresh(nullptr);
  server.next().reply(200, podList(50, {pod("a", 40)}));
  EXPECT_THAT(changes, ElementsAre("b@81>", "a@80>a@40"));
}

TEST_F(CacheTest, AnIndexFollowsEveryChange) {
  sync(9, {pod("b", 1), pod("a", 3), pod("c", 4)});
  const IndexId parity = cache.addIndex([](const api::ObjectMeta& meta) {
    return std::vector<std::string>{meta.resourceVersion.text().back() % 2 == 0 ? "even" : "odd"};
  });
  const auto under = [&](const char* term) {
    std::string labels;
    for (const Pointer& meta : cache.byIndex(parity, term)) labels += label(meta) + " ";
    return labels;
  };
  EXPECT_EQ(under("odd"), "a@3 b@1 ");
  server.stream().emit("MODIFIED", pod("a", 10));
  server.stream().emit("DELETED", pod("b", 11));
  EXPECT_EQ(under("odd"), "");
  EXPECT_EQ(under("even"), "a@10 c@4 ");
  int visited = 0;
  cache.forEachIn("n", [&](const api::ObjectMeta&) { visited += 100; });
  cache.forEachIn("ns", [&](const Pointer&) { ++visited; });
  EXPECT_EQ(visited, 2);

  server.stream().emit("ADDED", pod("gone", 12));
  clock.advance(5s);
  expire();
  server.next().reply(200, podList(30, {pod("a", 21), pod("c", 4), pod("new", 22)}));
  EXPECT_EQ(under("odd"), "a@21 ");
  EXPECT_EQ(under("even"), "c@4 new@22 ");
}

// One object is created, changed and deleted at random. Replies, events and lists about it arrive
// late and out of step with each other.
TEST(CacheProperty, AnObjectOnlyMovesForwardAndEndsAsOnTheServer) {
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    WatchedPods pods;
    pods.sync(1, {});
    struct Step {
      Json object;
      std::string uid;
      bool deleted;
    };
    std::vector<Step> history(2, {{}, "", true});
    for (int version = 2; version < 14; ++version) {
      const Step& last = history.back();
      const std::string uid = last.deleted ? "uid" + std::to_string(version) : last.uid;
      history.push_back({pod("a", version, uid), uid, !last.deleted && random() % 3 == 0});
    }
    int newest = 0;
    pods.cache.onChange([&](const WatchedPods::Pointer&, const WatchedPods::Pointer& after) {
      if (!after) return;
      const int version = std::stoi(after->resourceVersion.text());
      EXPECT_GT(version, std::exchange(newest, version)) << "seed " << seed;
    });
    for (int position = 1; position < 13;) {
      const Step& reply = history[2 + random() % 12];
      const Step& next = history[position + 1];
      if (const auto choice = random() % 8; choice < 3) {
        reply.deleted ? pods.cache.observeGone({"ns", "a"}, {reply.uid})
                      : pods.cache.observe(reply.object);
      } else if (choice < 7) {
        pods.server.stream().emit(next.deleted ? "DELETED" : "MODIFIED", next.object);
        ++position;
      } else {
        // A list that begins now is newer than every reply so far.
        pods.cache.refresh(nullptr);
        position = 13;
        const Step& last = history.back();
        pods.server.next().reply(200,
                                 podList(13, last.deleted ? JsonArray() : JsonArray{last.object}));
      }
    }
    EXPECT_EQ(WatchedPods::label(pods.cache.find({"ns", "a"})),
              history.back().deleted ? "" : history.back().uid + "@13")
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace muster::kube
