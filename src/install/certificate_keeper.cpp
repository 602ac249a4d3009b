#include "install/certificate_keeper.h"

#include <fmt/core.h>

#include <utility>

#include "install/keys.h"
#include "install/objects.h"
#include "kube/status.h"
#include "net/file.h"
#include "net/log.h"

namespace muster::install {
namespace {

constexpr Duration kCertificateLookEvery = std::chrono::seconds(10);
constexpr Duration kCertificateRetryAfter = std::chrono::seconds(2);
// The CRDs are large, so they are read less often than the Secret.
constexpr Duration kRepublishEvery = std::chrono::minutes(1);

bool isLastingRefusal(const kube::Reply& reply) {
  return reply.code == 401 || reply.code == 403 || reply.code == 404;
}

}  // namespace

CertificateKeeper::CertificateKeeper(net::Scheduler& scheduler, kube::ApiServer& server,
                                     api::Config config, Listener serve)
    : scheduler_(scheduler),
      server_(server),
      config_(std::move(config)),
      serve_(std::move(serve)),
      mender_(server) {}

void CertificateKeeper::start(std::function<void(const Error&)> gaveUp) {
  gaveUp_ = std::move(gaveUp);
  next_ = scheduler_.after({}, [this] { look(); });
}

void CertificateKeeper::look() {
  if (!config_.internalCertManagement.enable) {
    readFolder();
    return;
  }
  mender_.mend(
      api::kSecrets, secretKey(config_),
      [this](Json& secret) {
        keepKeysInUse(secret, {.bundle = bundle_, .serving = served_}, scheduler_.now());
        // A round ago, so every API server has seen it since.
        return renewKeys(secret, config_, scheduler_.now(), publishedBundle_);
      },
      [this](const kube::Reply& reply) { onSecret(reply); });
}

void CertificateKeeper::readFolder() {
  const auto certificate = net::readFile(config_.webhook.certDir + "/tls.crt");
  const auto key = net::readFile(config_.webhook.certDir + "/tls.key");
  Result<> usable;
  if (!certificate || !key) {
    usable = (certificate ? key : certificate).error();
  } else {
    latest_ = {*certificate, *key};
    usable = net::checkKeyMatches(latest_);
  }
  if (usable) {
    finishRound();
  } else {
    fail(fmt::format("internalCertManagement is off, so {} must hold tls.crt and tls.key: {}",
                     config_.webhook.certDir, usable.error().message),
         true);
  }
}

void CertificateKeeper::onSecret(const kube::Reply& reply) {
  const auto secret = parseJson(reply.body);
  if (reply.code == 404) {
    restoreSecret();
    return;
  }
  if (!reply.ok() || !secret) {
    fail(fmt::format("cannot keep the Secret {}: {}", secretKey(config_).text(),
                     kube::describe(reply)),
         isLastingRefusal(reply));
    return;
  }
  Keys keys = readKeys(*secret);
  latest_ = std::move(keys.serving);
  bundle_ = std::move(keys.bundle);
  if (bundle_ == publishedBundle_ && scheduler_.monotonic() < publishedAt_ + kRepublishEvery) {
    finishRound();
  } else {
    publishedAll_ = true;
    publish(0);
  }
}

// Only while muster is installed, so that an uninstall stays done. An apply creates it under a
// permission that names it, and its keys then come by a conditional write.
void CertificateKeeper::restoreSecret() {
  const auto failed = [this](const kube::Reply& reply) {
    fail(fmt::format("the Secret {} is missing; run `muster install` with the same --config ({})",
                     secretKey(config_).text(), kube::describe(reply)),
         isLastingRefusal(reply));
  };
  const auto create = [this, failed](const kube::Reply& installed) {
    if (!installed.ok()) return failed(installed);
    next_ = server_.send(
        {.verb = kube::Verb::Apply,
         .resource = api::kSecrets,
         .key = secretKey(config_),
         .body = serialize(emptySecret(config_).object),
         .fieldManager = kInstallManager},
        [this, failed](const kube::Reply& reply) { return reply.ok() ? look() : failed(reply); });
  };
  const TrustHolder sign = trustHolders(config_).front();
  next_ = server_.send({.resource = sign.resource, .key = {"", sign.name}}, create);
}

void CertificateKeeper::publish(std::size_t target) {
  const std::vector<TrustHolder> holders = trustHolders(config_);
  if (target == holders.size()) {
    publishedBundle_ = publishedAll_ ? bundle_ : "";
    publishedAt_ = scheduler_.monotonic();
    finishRound();
    return;
  }
  const TrustHolder& holder = holders[target];
  mender_.mend(
      holder.resource, {"", holder.name},
      [this](Json& object) -> Result<> {
        if (!leadsElsewhere(object, config_)) setCaBundle(object, bundle_);
        return {};
      },
      [this, target, holder](const kube::Reply& reply) {
        if (!reply.ok() && std::exchange(publishedAll_, false)) {
          log::warning("cannot set the caBundle of the {} {}: {}", holder.resource.kind,
                       holder.name, kube::describe(reply));
        }
        publish(target + 1);
      });
}

void CertificateKeeper::finishRound() {
  lastFailure_.clear();
  next_ = scheduler_.after(kCertificateLookEvery, [this] { look(); });
  if (latest_ == served_) return;
  if (!served_.empty()) log::info("serving a new certificate");
  served_ = latest_;
  serve_(served_);
}

void CertificateKeeper::fail(const std::string& why, bool lasting) {
  if (lasting && served_.empty()) {
    gaveUp_(Error{why});
    return;
  }
  if (why != lastFailure_) log::warning("{}", why);
  lastFailure_ = why;
  next_ = scheduler_.after(kCertificateRetryAfter, [this] { look(); });
}

}  // namespace muster::install
