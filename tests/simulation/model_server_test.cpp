#include <gmock/gmock.h>

#include <cstdlib>

#include "kube/http_api_server.h"
#include "tests/simulation/faults/connection.h"
#include "tests/simulation/script/script.h"
#include "tests/simulation/world/garbage_collector.h"

namespace muster::simulation {
namespace {

Transcript playOnModel() {
  Timeline timeline(1);
  ModelServer server(timeline.scheduler());
  World world{timeline, server, Phase::Calm};
  const GarbageCollector collector(world);
  Process process(timeline, "script");
  const Weather fair;
  Connection connection(timeline, server, process, fair);
  server.create(api::kNamespaces, named({"", "earlier"}), "admin");
  server.create(api::kNamespaces, named({"", "history"}), "admin");
  server.compact();
  return playScript(connection, [&](Duration span) { timeline.scheduler().advance(span); });
}

TEST(ModelServer, GivesTheCodesThatTheScriptExpects) {
  EXPECT_THAT(playOnModel().surprises, testing::IsEmpty());
}

// tests/cluster/test_model_server.py runs this on a control plane with the CRDs and no muster.
TEST(ModelServer, AnswersAsTheRealServerDoes) {
  const char* kubeconfig = std::getenv("MUSTER_REAL_KUBECONFIG");
  if (kubeconfig == nullptr) GTEST_SKIP() << "needs MUSTER_REAL_KUBECONFIG";
  const auto access = kube::loadClusterAccess({.kubeconfig = kubeconfig});
  ASSERT_TRUE(access) << access.error().message;
  net::EventLoop loop;
  kube::HttpApiServer server(loop, *access);
  const Transcript real = playScript(server, [&](Duration span) {
    const net::Handle alarm = loop.after(span, [&] { loop.stop(); });
    loop.run();
  });

  const Transcript model = playOnModel();
  EXPECT_THAT(real.surprises, testing::IsEmpty());
  EXPECT_EQ(model.lines.size(), real.lines.size());
  for (std::size_t index = 0; index < std::min(model.lines.size(), real.lines.size()); ++index) {
    EXPECT_EQ(model.lines[index], real.lines[index]);
  }
}

}  // namespace
}  // namespace muster::simulation
