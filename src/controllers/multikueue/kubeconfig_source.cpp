#include "controllers/multikueue/kubeconfig_source.h"

#include <fmt/format.h>

#include "api/multikueue.h"
#include "base/encoding.h"
#include "base/names.h"

namespace muster::controllers {

KubeconfigSource::KubeconfigSource(net::Scheduler& scheduler, kube::ApiServer& home,
                                   const std::string& ns, WorkerConnector& connector,
                                   api::ClusterSource source, const std::function<void()>& changed)
    : connector_(connector), source_(std::move(source)) {
  const auto& where = source_.kubeConfig;
  if (!where || where->locationType != api::LocationType::Secret) return;
  secretKey_ = {ns, where->location};
  if (!isDnsSubdomain(where->location)) return;
  const auto kubeconfigIn = [](const Json& secret) {
    return std::string(asText(at(secret, "data", api::multikueue::kSecretKey)));
  };
  secret_.emplace(scheduler, home, api::kSecrets, kubeconfigIn,
                  kube::Selection{.ns = ns, .fieldSelector = "metadata.name=" + where->location});
  secret_->onChange([changed](const auto&, const auto&) { changed(); });
  secret_->refresh(changed);
}

std::optional<Result<std::string>> KubeconfigSource::read() const {
  if (!source_.kubeConfig) {
    return Error{"a ClusterProfile is unsupported; name a kubeconfig in spec.clusterSource"};
  }
  if (source_.kubeConfig->locationType == api::LocationType::Path) {
    return connector_.readFile(source_.kubeConfig->location);
  }
  const auto fault = [&](std::string_view what) {
    return Error{fmt::format("Secret {} {}", secretKey_.text(), what)};
  };
  if (!secret_) return fault("cannot exist: the location must be a name, without a namespace");
  if (!secret_->synced()) {
    if (secret_->lastFailure().empty()) return std::nullopt;
    return fault("cannot be read: " + secret_->lastFailure());
  }
  const auto encoded = secret_->find(secretKey_);
  if (!encoded) return fault("does not exist");
  if (encoded->empty()) return fault(fmt::format("has no key {}", api::multikueue::kSecretKey));
  return decodeBase64(*encoded);
}

}  // namespace muster::controllers
