#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/kubeconfig.h"
#include "net/event_loop.h"
#include "net/process.h"

namespace muster::kube {

struct Credential {
  std::string token;
  std::shared_ptr<const net::ConnectionSettings> connection;
};

// Keeps the credential of a ClusterAccess current as files rotate and plugins' tokens expire.
class Credentials {
 public:
  using Current = std::shared_ptr<const Credential>;

  // `clock` tells when files are read again and tokens expire.
  Credentials(net::EventLoop& loop, const net::Scheduler& clock, ClusterAccess access);

  // Null if the exec plugin must run first.
  Current current();
  // Runs the exec plugin, unless it is running already: then `done` replaces the earlier one.
  void fetch(std::function<void(const Result<Current>&)> done);
  // The server answered 401 to this one.
  void rejected(const Current& credential);
  // No connection could be made, perhaps since the server has a new authority.
  void unreachable();

 private:
  void readFilesAgain();
  void followKubeconfig();
  void use(std::string token, net::ConnectionSettings connection);
  net::Command pluginCommand() const;
  Result<Current> takePluginOutput(const Result<net::ProcessOutput>& output);

  net::EventLoop& loop_;
  const net::Scheduler& clock_;
  ClusterAccess access_;
  Current current_;
  Instant filesReadAt_;
  Time expiry_ = Time::max();
  std::function<void(const Result<Current>&)> fetched_;
  net::Handle plugin_;
};

}  // namespace muster::kube
