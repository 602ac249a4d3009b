#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "api/config.h"
#include "endpoints/reports.h"
#include "kube/http_api_server.h"
#include "kube/leader_election.h"
#include "net/tls_server.h"

namespace muster::cli {

// Serves TLS and renews the Lease, on a thread and with connections of its own, so that a long pass
// over the state delays neither. Call it from the state's thread; callbacks run on this one.
class ServingThread {
 public:
  ServingThread(kube::ClusterAccess access, net::EventLoop& stateLoop)
      : client_(loop_, std::move(access)), reports_(stateLoop, loop_, auth_) {}
  ~ServingThread();

  Result<> start(net::ServerOptions options, net::RequestHandler handler);
  endpoints::Reports& reports() { return reports_; }
  bool started() const { return thread_.joinable(); }

  // These need a successful start().
  void setCertificate(const net::Certificate& certificate);
  void compete(const api::LeaderElection& settings, kube::ElectionCallbacks callbacks);
  // Frees the Lease, then serves until its callers have turned elsewhere.
  void retire(std::function<void()> done);

 private:
  net::EventLoop loop_;
  kube::HttpApiServer client_;
  kube::DelegatedAuth auth_{loop_, client_};
  endpoints::Reports reports_;
  std::unique_ptr<net::TlsServer> server_;
  std::string identity_;
  std::optional<kube::LeaderElection> election_;
  std::thread thread_;
};

}  // namespace muster::cli
