#include "prometheus/server.h"

#include <fmt/core.h>

#include "net/file.h"

namespace muster::prom {
namespace {

Server withLimits(const api::PrometheusSettings& settings) {
  Server server{.timeout = settings.timeout, .maxSampleAge = settings.maxSampleAge};
  for (const auto& [label, value] : settings.matchLabels) {
    server.matchers.push_back({label, "=", value});
  }
  return server;
}

Result<kube::ClusterAccess> borrowedAccess(const api::PrometheusSettings& settings) {
  if (!settings.kubeconfig.empty()) {
    auto access = kube::loadClusterAccess({.kubeconfig = settings.kubeconfig});
    if (!access) return Error{"prometheus.kubeconfig: " + access.error().message};
    return access;
  }
  if (!settings.inClusterAuth) return kube::ClusterAccess();
  const std::string folder = kube::AccessOptions().serviceAccountFolder;
  return kube::ClusterAccess{.tokenFile = folder + "/token", .caFile = folder + "/ca.crt"};
}

Result<> readCredentialFiles(const api::PrometheusSettings& settings, kube::ClusterAccess& access) {
  net::Certificate& client = access.connection.clientCertificate;
  struct File {
    const char* setting;
    const std::string& given;
    std::string& path;
    std::string& content;
  };
  for (const File& file :
       {File{"tokenFile", settings.tokenFile, access.tokenFile, access.token},
        {"caFile", settings.caFile, access.caFile, access.connection.caBundle},
        {"certFile", settings.certFile, access.certificateFile, client.certificatePem},
        {"keyFile", settings.keyFile, access.keyFile, client.keyPem}}) {
    if (!file.given.empty()) file.path = file.given;
    if (file.path.empty()) continue;
    auto content = net::readFile(file.path);
    if (!content)
      return Error{fmt::format("prometheus.{}: {}", file.setting, content.error().message)};
    file.content = *std::move(content);
  }
  access.token = std::string(net::trimmed(access.token));
  if (!access.caFile.empty() && !net::inspectCertificate(access.connection.caBundle)) {
    return Error{fmt::format("prometheus.caFile: {} holds no PEM certificate", access.caFile)};
  }
  if (client.empty()) return {};
  const auto usable = net::checkKeyMatches(client);
  return usable ? usable : Error{"prometheus.certFile: " + usable.error().message};
}

}  // namespace

std::string Server::address() const {
  std::string url = access.server;
  const std::size_t host = url.find("//") + 2;
  const std::size_t userEnd = url.rfind('@', url.find('/', host));
  return userEnd == std::string::npos ? url : url.erase(host, userEnd + 1 - host);
}

Result<Server> serverOf(const api::PrometheusSettings& settings) {
  if (!settings.url.starts_with("http://") && !settings.url.starts_with("https://")) {
    return Error{"the URL of Prometheus must begin with http:// or https://"};
  }
  if (const auto url = net::parseUrl(settings.url); !url) {
    return Error{"prometheus.url is " + url.error().message};
  }
  auto access = borrowedAccess(settings);
  if (!access) return access.error();
  if (const auto read = readCredentialFiles(settings, *access); !read) return read.error();

  Server server = withLimits(settings);
  server.method = settings.method;
  server.access = *std::move(access);
  const std::size_t query = settings.url.find('?');
  if (query != std::string::npos) server.parameters = settings.url.substr(query + 1);
  server.access.server = settings.url.substr(0, query);
  while (server.access.server.ends_with('/')) server.access.server.pop_back();
  server.access.headers.insert(server.access.headers.end(), settings.headers.begin(),
                               settings.headers.end());
  return server;
}

Server serverBehind(kube::ClusterAccess cluster, const Key& service,
                    const api::PrometheusSettings& settings) {
  Server server = withLimits(settings);
  server.access = std::move(cluster);
  server.access.server +=
      fmt::format("/api/v1/namespaces/{}/services/{}/proxy", net::percentEncode(service.ns),
                  net::percentEncode(service.name));
  return server;
}

}  // namespace muster::prom
