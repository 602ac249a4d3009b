#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/api_server.h"
#include "net/tls_server.h"

namespace muster::kube {

// What a caller wants to read: a resource, or else a path.
struct Reading {
  std::string group;
  std::string version;
  std::string resource;
  std::string subresource;
  Key key;
  std::string path;
  std::string verb = "get";
};

struct Verdict {
  // 200, 401 or 403; 429 or 503 if the API server could not be asked.
  int code = 200;
  std::string message;
};

// Lets the API server say who a caller is and what they may read. A caller is the user that the
// API server's front proxy names, the subject of a client certificate, or the owner of a token.
class DelegatedAuth {
 public:
  DelegatedAuth(net::Scheduler& scheduler, ApiServer& server);
  ~DelegatedAuth();

  // Watches the API server's settings for authentication.
  void start();
  // `done` may be called before this returns. A review's answer is remembered for 10 s.
  void check(const net::ServerRequest& request, Reading reading,
             std::function<void(const Verdict&)> done);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::kube
