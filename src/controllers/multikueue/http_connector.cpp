#include "controllers/multikueue/http_connector.h"

#include <filesystem>

#include "kube/http_api_server.h"
#include "net/file.h"

namespace muster::controllers {

Result<std::string> HttpConnector::readFile(const std::string& path) {
  // Reading a pipe or a device could block the thread that makes all decisions.
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored)) {
    return Error{path + " is not a regular file"};
  }
  return net::readFile(path, std::size_t{1} << 20);
}

Result<std::unique_ptr<kube::ApiServer>> HttpConnector::connect(
    const api::KubeConfigLocation& where, const std::string& kubeconfig) {
  auto access = where.locationType == api::LocationType::Path
                    ? kube::loadClusterAccess({.kubeconfig = where.location})
                    : kube::loadUntrustedAccess(kubeconfig, "Secret " + where.location);
  if (!access) return access.error();
  return {std::make_unique<kube::HttpApiServer>(loop_, *std::move(access))};
}

}  // namespace muster::controllers
