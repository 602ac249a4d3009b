#pragma once

#include <string_view>

namespace muster::sandbox {

// Whether a loopback port answers 200 within two seconds, over HTTPS unless it is `plain`. It
// blocks, and sends no secret.
bool isHealthy(int port, std::string_view path, bool plain = false);

}  // namespace muster::sandbox
