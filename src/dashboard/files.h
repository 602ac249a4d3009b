#pragma once

#include <string>
#include <string_view>

#include "net/tls_server.h"

namespace muster::dashboard {

// One of the bundled files, or of those in `folder` if that is given.
net::ServerResponse fileAt(std::string_view path, const std::string& folder);

// Compresses a large body with gzip.
void compressBody(net::ServerResponse& response);

}  // namespace muster::dashboard
