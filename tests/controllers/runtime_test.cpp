#include <fmt/format.h>
#include <gmock/gmock.h>

#include "controllers/audit/owner_book.h"
#include "controllers/runtime/object_writer.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scripted_api_server.h"

namespace muster::controllers {
namespace {

using std::chrono::milliseconds;

class ObjectWriting : public testing::Test {
 protected:
  ObjectWriting() { cluster.pods.observe(podAt("1")); }

  static Json podAt(const char* version) {
    Json pod;
    ensure(pod, "metadata") =
        JsonObject{{"namespace", "n"}, {"name", "p"}, {"uid", "u"}, {"resourceVersion", version}};
    return pod;
  }

  static Json deletedAt(const char* version, int graceSeconds) {
    Json pod = podAt(version);
    ensure(pod, "metadata", "deletionTimestamp") = "2030-01-01T00:00:30Z";
    ensure(pod, "metadata", "deletionGracePeriodSeconds") = graceSeconds;
    return pod;
  }

  void write(Intent intent = {}) {
    objects.write(cluster.pods.find(key)->metadata, std::move(intent));
    clock.advance();
  }

  const Key key{"n", "p"};
  test::ManualScheduler clock;
  test::ScriptedApiServer server;
  api::Config config = api::defaultConfig();
  Cluster cluster{clock, server, config};
  engine::Engine engine{config};
  kube::Writer writer{clock, server};
  Reader reader{server};
  kube::EventRecorder events{clock, writer, "muster"};
  Context context{clock, config, cluster, engine, writer, reader, events, [] {}};
  WorkQueue queue{clock, [] {}};
  ObjectWriter objects{context, cluster.pods, queue};
};

TEST_F(ObjectWriting, APodStaysCachedUntilItsGracePeriodIsOver) {
  write({.verb = kube::Verb::Delete});
  EXPECT_EQ(at(server.next().body(), "preconditions", "uid"), "u");
  server.next().reply(200, deletedAt("2", 30));
  ASSERT_NE(cluster.pods.find(key), nullptr);

  write();
  server.next().reply(200, deletedAt("3", 0));
  EXPECT_EQ(cluster.pods.find(key), nullptr);
}

TEST_F(ObjectWriting, AFailedWriteBacksOffUnlessTheObjectChanges) {
  write();
  server.next().reply(500);
  EXPECT_THAT(queue.take(), testing::ElementsAre(key));
  write();
  EXPECT_THAT(server.open(), testing::IsEmpty());
  clock.advance(milliseconds(250));
  EXPECT_THAT(queue.take(), testing::ElementsAre(key));

  write();
  server.next().reply(500);
  cluster.pods.observe(podAt("2"));
  write();
  EXPECT_EQ(at(server.next().body(), "metadata", "resourceVersion"), "2");
}

TEST_F(ObjectWriting, RepeatedConflictsReadPastAStaleCache) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    clock.advance(milliseconds(250));
    write();
    server.next().reply(409);
  }
  EXPECT_EQ(server.next().request.verb, kube::Verb::Get);
  server.next().reply(200, podAt("7"));
  EXPECT_EQ(cluster.pods.find(key)->metadata.resourceVersion.text(), "7");
}

TEST(Reader, CallsEveryAskerOnceWithOneRequest) {
  test::ScriptedApiServer server;
  Reader reader(server);
  std::string called;
  const auto ask = [&](const char* asker) {
    reader.read("pod", {.resource = api::kPods, .key = {"n", "p"}},
                [&called, asker](const Result<Json>&) { called += asker; }, {nullptr, {"", asker}});
  };
  for (const char* asker : {"a", "b", "a"}) ask(asker);
  ASSERT_EQ(server.calls.size(), 1U);
  server.next().reply(200);
  EXPECT_EQ(called, "ab");
  ask("a");
  server.next().reply(500);
  EXPECT_EQ(called, "aba");
}

TEST_F(ObjectWriting, TheAuditLearnsOfOwnersAndOfWhenAJobLastFailed) {
  const auto jobWith = [](int failed) {
    return *parseJson(fmt::format(
        R"({{"metadata": {{"namespace": "n", "name": "j", "uid": "j", "resourceVersion": "{0}"}},
             "status": {{"failed": {0}}}}})",
        failed));
  };
  kube::Cache<jobs::Job>& jobs = cluster.jobKinds.front()->cache;
  OwnerBook book(cluster);
  const auto evidenceAfter = [&](Duration pause) {
    clock.advance(pause);
    insight::Evidence evidence{.now = clock.now()};
    evidence.workloads.push_back({.key = {"n", "w"}, .owners = {{"batch/v1", "Job", "j", {"j"}}}});
    book.addTo(evidence);
    return evidence;
  };
  EXPECT_FALSE(evidenceAfter({}).has(api::kJobs));

  jobs.start();
  clock.advance();
  server.next().reply(200, *parseJson(R"({"metadata": {"resourceVersion": "1"}, "items": []})"));
  jobs.observe(jobWith(2));
  const insight::Evidence first = evidenceAfter({});
  EXPECT_TRUE(first.has(api::kJobs));
  EXPECT_EQ(first.owners.at({"j"}).failures, 2);
  EXPECT_EQ(evidenceAfter(milliseconds(5)).owners.at({"j"}).changed, first.now);
  jobs.observe(jobWith(3));
  EXPECT_GT(evidenceAfter(milliseconds(5)).owners.at({"j"}).changed, first.now);
}

}  // namespace
}  // namespace muster::controllers
