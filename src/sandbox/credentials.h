#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "sandbox/folder.h"

namespace muster::sandbox {

// The client certificate's name with which the API server calls aggregated APIs.
inline constexpr const char* kFrontProxyClient = "front-proxy-client";

// Writes, into the folder's state: ca, serving, front-proxy-ca and front-proxy-client, each as .crt
// and .key; service-accounts.key and .pub; and NAME.kubeconfig for each component that is a client.
// The administrator's kubeconfig goes to Folder::kubeconfig().
Result<> writeCredentials(const Folder& folder, const std::string& server);
// Writes muster.kubeconfig.
Result<> writeTokenKubeconfig(const Folder& folder, const std::string& server,
                              std::string_view token);

}  // namespace muster::sandbox
