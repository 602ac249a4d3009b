#pragma once

#include "kube/api_server.h"
#include "net/http_client.h"

namespace muster::kube {

// A request as HTTP, with a URL that lacks the server. Refuses a name that would change the path.
Result<net::HttpRequest> toHttp(Request request, bool watch);

}  // namespace muster::kube
