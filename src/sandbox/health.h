#pragma once

#include <string_view>

namespace muster::sandbox {

// Whether HTTPS on a loopback port answers 200 within two seconds. It blocks, and sends no secret.
bool isHealthy(int port, std::string_view path);

}  // namespace muster::sandbox
