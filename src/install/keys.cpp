#include "install/keys.h"

#include <algorithm>

#include "base/encoding.h"

namespace muster::install {
namespace {

constexpr Duration kRenewEarly = std::chrono::days(90);
// An hour of overlap, after the hour by which certificates are backdated.
constexpr Duration kAuthoritySettles = std::chrono::hours(2);
// Ten minutes for every replica to take up a new certificate, after that same hour.
constexpr Duration kServingSettles = std::chrono::minutes(70);

std::string serviceHost(const api::Config& config) {
  return config.internalCertManagement.webhookServiceName + "." + config.ns + ".svc";
}

net::Certificate authorityOf(const Keys& keys) {
  const std::vector<std::string> authorities = net::splitCertificates(keys.bundle);
  return {authorities.empty() ? "" : authorities.front(), keys.authorityKey};
}

bool lastsUntil(std::string_view pem, Time time) {
  const auto info = net::inspectCertificate(pem);
  return info && info->notAfter > time;
}

Result<> renewAuthority(Keys& keys, Time now) {
  std::string bundle;
  const net::Certificate current = authorityOf(keys);
  if (!net::checkKeyMatches(current) || !lastsUntil(current.certificatePem, now + kRenewEarly)) {
    const auto fresh = net::makeAuthority("muster-ca@" + formatTime(now), now);
    if (!fresh) return fresh.error();
    bundle = fresh->certificatePem;
    keys.authorityKey = fresh->keyPem;
  }
  for (const std::string& authority : net::splitCertificates(keys.bundle)) {
    if (lastsUntil(authority, now)) bundle += authority;
  }
  keys.bundle = std::move(bundle);
  return {};
}

// Once nobody serves under them, the former authorities are no longer trusted.
void retireAuthorities(Keys& keys, Time now) {
  const std::string current = authorityOf(keys).certificatePem;
  const auto serving =
      net::verifyChain(keys.serving.certificatePem, current, net::CertificateUse::Server, now);
  if (serving && now >= serving->notBefore + kServingSettles) keys.bundle = current;
}

// An authority that goes before its time may have leaked, so that does not wait for other clients.
bool isUrgent(const Keys& keys, Time now) {
  return std::ranges::all_of(net::splitCertificates(keys.bundle), [&](const std::string& each) {
    return lastsUntil(each, now + kRenewEarly);
  });
}

bool needsServingCertificate(const Keys& keys, const api::Config& config, Time now,
                             std::string_view known) {
  const auto verify = [&](std::string_view trusted) {
    // Another replica's clock may be ahead, and its certificate no less good for that.
    const auto own = net::inspectCertificate(keys.serving.certificatePem);
    return net::verifyChain(keys.serving.certificatePem, trusted, net::CertificateUse::Server,
                            own ? std::max(now, own->notBefore) : now);
  };
  const auto serving = verify(keys.bundle);
  if (!serving || !net::checkKeyMatches(keys.serving) ||
      std::ranges::count(serving->hosts, serviceHost(config)) == 0) {
    return true;
  }
  const std::string authority = authorityOf(keys).certificatePem;
  if (verify(authority)) return serving->notAfter <= now + kRenewEarly;
  if (keys.bundle == known && isUrgent(keys, now)) return true;
  const auto info = net::inspectCertificate(authority);
  return !info || now >= info->notBefore + kAuthoritySettles;
}

void storeKeys(const Keys& keys, Json& secret) {
  ensure(secret, "data", "ca.crt") = encodeBase64(keys.bundle);
  ensure(secret, "data", "ca.key") = encodeBase64(keys.authorityKey);
  ensure(secret, "data", "tls.crt") = encodeBase64(keys.serving.certificatePem);
  ensure(secret, "data", "tls.key") = encodeBase64(keys.serving.keyPem);
}

}  // namespace

Keys readKeys(const Json& secret) {
  const auto part = [&](const char* name) {
    auto bytes = decodeBase64(asText(at(secret, "data", name)));
    return bytes ? *std::move(bytes) : std::string();
  };
  return {part("ca.crt"), part("ca.key"), {part("tls.crt"), part("tls.key")}};
}

Result<> renewKeys(Json& secret, const api::Config& config, Time now, std::string_view trusted) {
  Keys keys = readKeys(secret);
  if (auto renewed = renewAuthority(keys, now); !renewed) return renewed;
  if (needsServingCertificate(keys, config, now, trusted)) {
    const std::string host = serviceHost(config);
    // Loopback is for port-forwarding, and for a muster outside the cluster.
    auto serving =
        net::issueCertificate(authorityOf(keys),
                              {.commonName = "muster",
                               .hosts = {host, host + ".cluster.local", "localhost", "127.0.0.1"}},
                              now);
    if (!serving) return serving.error();
    keys.serving = *std::move(serving);
  }
  retireAuthorities(keys, now);
  storeKeys(keys, secret);
  return {};
}

void keepKeysInUse(Json& secret, const Keys& inUse, Time now) {
  Keys keys = readKeys(secret);
  if (inUse.serving.empty() || net::checkKeyMatches(authorityOf(keys))) return;
  if (net::checkKeyMatches(keys.serving) &&
      net::verifyChain(keys.serving.certificatePem, keys.bundle, net::CertificateUse::Server,
                       now)) {
    return;
  }
  storeKeys({inUse.bundle, keys.authorityKey, inUse.serving}, secret);
}

}  // namespace muster::install
