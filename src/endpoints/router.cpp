#include "endpoints/router.h"

#include <utility>

namespace muster::endpoints {

Router::Router() {
  for (const char* path : {"/healthz", "/readyz"}) {
    add(path, [](const net::ServerRequest& /*request*/, const net::Respond& respond) {
      respond({.contentType = "text/plain", .body = "ok"});
    });
  }
}

void Router::add(std::string path, net::RequestHandler handler) {
  routes_.insert_or_assign(std::move(path), std::move(handler));
}

void Router::handle(net::ServerRequest request, net::Respond respond) const {
  // Trying each route keeps the cost of a very long path low.
  for (auto route = routes_.rbegin(); route != routes_.rend(); ++route) {
    const std::string& path = route->first;
    if (request.path.starts_with(path) &&
        (request.path.size() == path.size() || request.path[path.size()] == '/')) {
      route->second(std::move(request), std::move(respond));
      return;
    }
  }
  respond(failure(404, "NotFound", "muster serves nothing at this path"));
}

Json failureStatus(int code, std::string_view reason, std::string_view message) {
  return JsonObject{{"apiVersion", "v1"}, {"kind", "Status"}, {"status", "Failure"},
                    {"code", code},       {"reason", reason}, {"message", message}};
}

net::ServerResponse failure(int code, std::string_view reason, std::string_view message) {
  return {.status = code, .body = serialize(failureStatus(code, reason, message))};
}

}  // namespace muster::endpoints
