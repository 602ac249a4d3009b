#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dashboard/view.h"
#include "kube/http_api_server.h"

namespace muster::dashboard {

// One person's credentials, and all that has been read with them. Nothing is shared between two.
class Viewer {
 public:
  // How long the API server's word on the credentials counts.
  static constexpr Duration kTrustTime = std::chrono::seconds(10);
  static constexpr std::size_t kMostViews = 4;

  // An empty `token` takes the credentials of the setup's session. `common` may be null.
  Viewer(net::EventLoop& loop, const survey::AuditSetup& setup, const std::string& token,
         Telemetry* common);

  // Calls back with the API server's last answer to "who am I?", at once if that is recent.
  void identify(std::function<void(const kube::Reply&)> done);
  // Whether the API server has accepted the credentials, and not refused them since.
  bool accepted() const { return accepted_; }
  const std::string& name() const { return name_; }

  View& view(const std::string& ns);
  void dropViewsUnusedSince(Instant moment);
  // Null without a Prometheus.
  Telemetry* telemetry() { return telemetry_; }

  void get(const std::string& path, std::function<void(kube::Reply)> done);
  void range(std::string_view query, Duration span, prom::Client::Done done);
  // For blocking work on another thread, which must make the session itself.
  survey::AuditSetup setupWithoutSession() const;
  const kube::ClusterAccess& access() const { return access_; }

 private:
  struct Kept {
    std::unique_ptr<View> view;
    Instant used;
  };

  net::EventLoop& loop_;
  const survey::AuditSetup& setup_;
  kube::ClusterAccess access_;
  std::optional<prom::Server> prometheus_;
  kube::HttpApiServer server_;
  std::unique_ptr<Telemetry> ownTelemetry_;
  Telemetry* telemetry_;

  bool accepted_ = false;
  std::string name_;
  kube::Reply identity_;
  Instant trustedUntil_ = Instant::min();
  std::vector<std::function<void(const kube::Reply&)>> awaitingIdentity_;
  net::Handle identifying_;

  std::map<std::string, Kept> views_;
  std::map<std::uint64_t, net::Handle> calls_;
  std::uint64_t lastCall_ = 0;
};

// Whether Prometheus is reached through the API server, and so with the caller's credentials.
bool isBehindCluster(const survey::AuditSetup& setup);

}  // namespace muster::dashboard
