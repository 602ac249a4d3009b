#include <gmock/gmock.h>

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
  EXPECT_EQ(cluster.pods.find(key)->metadata.resourceVersion.text, "7");
}

}  // namespace
}  // namespace muster::controllers
