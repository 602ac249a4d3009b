#pragma once

#include <string>

namespace muster::api {

// What muster runs as, in the configured namespace.
inline constexpr const char* kServiceAccount = "kueue-controller-manager";

inline std::string ownUserName(const std::string& ns) {
  return "system:serviceaccount:" + ns + ":" + kServiceAccount;
}

}  // namespace muster::api
