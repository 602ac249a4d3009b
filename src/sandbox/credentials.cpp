#include "sandbox/credentials.h"

#include "base/encoding.h"
#include "base/yaml.h"
#include "net/certificates.h"
#include "net/file.h"

namespace muster::sandbox {
namespace {

Time wallTime() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

std::string kubeconfigText(const std::string& server, std::string_view authority, JsonObject user) {
  constexpr const char* kName = "muster-sandbox";
  const auto listOf = [&](std::string_view field, JsonObject value) {
    JsonArray list;
    list.emplace_back(JsonObject{{"name", kName}, {field, std::move(value)}});
    return list;
  };
  return toYaml(JsonObject{
      {"apiVersion", "v1"},
      {"kind", "Config"},
      {"current-context", kName},
      {"clusters", listOf("cluster", {{"server", server},
                                      {"certificate-authority-data", encodeBase64(authority)}})},
      {"users", listOf("user", std::move(user))},
      {"contexts", listOf("context", {{"cluster", kName}, {"user", kName}})}});
}

Result<> writePair(const Folder& folder, const std::string& name,
                   const Result<net::Certificate>& pair) {
  if (!pair) return pair.error();
  auto written = net::writeFile(folder.state(name + ".crt"), pair->certificatePem);
  return written ? net::writeFile(folder.state(name + ".key"), pair->keyPem) : written;
}

// An authority and the one certificate that the API server needs from it.
Result<net::Certificate> writeAuthority(const Folder& folder, const std::string& name,
                                        const std::string& leafName,
                                        const net::CertificateRequest& leaf) {
  auto authority = net::makeAuthority("muster-sandbox-" + name, wallTime());
  if (auto written = writePair(folder, name, authority); !written) return written.error();
  auto written = writePair(folder, leafName, net::issueCertificate(*authority, leaf, wallTime()));
  if (!written) return written.error();
  return authority;
}

Result<> writeAdministrator(const Folder::Path& file, const std::string& user,
                            const std::string& server, const net::Certificate& authority) {
  const auto client = net::issueCertificate(
      authority,
      {.commonName = user, .organizations = {"system:masters"}, .use = net::CertificateUse::Client},
      wallTime());
  if (!client) return client.error();
  return net::writeFile(
      file, kubeconfigText(server, authority.certificatePem,
                           {{"client-certificate-data", encodeBase64(client->certificatePem)},
                            {"client-key-data", encodeBase64(client->keyPem)}}));
}

}  // namespace

Result<> writeCredentials(const Folder& folder, const std::string& server) {
  const auto authority = writeAuthority(
      folder, "ca", "serving", {.commonName = "sandbox", .hosts = {"127.0.0.1", "localhost"}});
  if (!authority) return authority.error();
  const auto proxy =
      writeAuthority(folder, "front-proxy-ca", kFrontProxyClient,
                     {.commonName = kFrontProxyClient, .use = net::CertificateUse::Client});
  if (!proxy) return proxy.error();
  const auto signer = net::makeKeyPair();
  if (!signer) return signer.error();

  auto written = net::writeFile(folder.state("service-accounts.key"), signer->privatePem);
  if (written) written = net::writeFile(folder.state("service-accounts.pub"), signer->publicPem);
  // Kubernetes lets this group read /metrics and little else.
  const net::CertificateRequest scraper{.commonName = "prometheus",
                                        .organizations = {"system:monitoring"},
                                        .use = net::CertificateUse::Client};
  if (written)
    written =
        writePair(folder, "prometheus", net::issueCertificate(*authority, scraper, wallTime()));
  for (const std::string user : {"kube-controller-manager", "kube-scheduler", "kubelets"}) {
    if (!written) return written;
    written = writeAdministrator(folder.state(user + ".kubeconfig"), "system:" + user, server,
                                 *authority);
  }
  return written ? writeAdministrator(folder.kubeconfig(), "admin", server, *authority) : written;
}

Result<> writeTokenKubeconfig(const Folder& folder, const std::string& server,
                              std::string_view token) {
  const auto authority = net::readFile(folder.state("ca.crt"));
  if (!authority) return authority.error();
  JsonObject user;
  user["token"] = token;
  return net::writeFile(folder.state("muster.kubeconfig"),
                        kubeconfigText(server, *authority, std::move(user)));
}

}  // namespace muster::sandbox
