#pragma once

#include "cli/read_only_server.h"
#include "controllers/control_plane.h"
#include "kube/http_api_server.h"

namespace muster::cli {

// muster's own controllers over a cluster that they cannot change.
struct Onlooker {
  Onlooker(const kube::ClusterAccess& access, const api::Config& config, Duration lag = {});

  // Each returns once the cluster has been read. The first keeps the engine equal to what is
  // stored; the second decides as a new leader would, and its writes end at `server`.
  Result<> mirror();
  Result<> rehearse();
  void runFor(Duration span);

  net::EventLoop loop;
  kube::HttpApiServer client;
  ReadOnlyServer server;
  controllers::ControlPlane plane;

 private:
  Result<> catchUp();
};

}  // namespace muster::cli
