#include "cli/onlooker.h"

#include <fmt/core.h>

#include "controllers/cluster.h"

namespace muster::cli {
namespace {

api::Config forLookingOn(api::Config config) {
  config.clientConnection.reset();
  return config;
}

}  // namespace

Onlooker::Onlooker(const kube::ClusterAccess& access, const api::Config& config, Duration lag)
    : client(loop, access), server(loop, client, lag), plane(loop, server, forLookingOn(config)) {
  plane.leaveOutAutoscaler();
}

Result<> Onlooker::mirror() {
  plane.mirror();
  return catchUp();
}

Result<> Onlooker::rehearse() {
  plane.lead();
  return catchUp();
}

void Onlooker::runFor(Duration span) {
  const net::Handle timer = loop.after(span, [this] { loop.stop(); });
  loop.run();
}

Result<> Onlooker::catchUp() {
  constexpr int kMostFailures = 3;
  for (int round = 1; !plane.leading(); ++round) {
    runFor(std::chrono::milliseconds(50));
    std::string failure;
    controllers::Cluster::forEachCache(plane.cluster(), [&](const auto& cache) {
      if (!failure.empty() || cache.synced() || cache.stats().failures < kMostFailures) return;
      failure = fmt::format("cannot read {} as {}: {}", cache.resource().plural,
                            cache.resource().apiVersion(), cache.lastFailure());
    });
    if (!failure.empty()) return Error{failure};
    if (round % 100 == 0) fmt::print(stderr, "still reading the cluster\n");
  }
  return {};
}

}  // namespace muster::cli
