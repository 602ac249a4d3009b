#pragma once

#include <map>
#include <string>

#include "net/tls_server.h"

namespace muster::endpoints {

// Everything on the one TLS port. Add the routes first, then hand `handle` to the server.
class Router {
 public:
  // It starts with /healthz and /readyz, which say that TLS is up.
  Router();

  // A path also covers those below it, and the longest match wins.
  void add(std::string path, net::RequestHandler handler);
  void handle(net::ServerRequest request, net::Respond respond) const;

 private:
  std::map<std::string, net::RequestHandler, std::less<>> routes_;
};

// A failure as a Kubernetes Status, whose message clients show.
Json failureStatus(int code, std::string_view reason, std::string_view message);
net::ServerResponse failure(int code, std::string_view reason, std::string_view message);

}  // namespace muster::endpoints
