#include "kube/kubeconfig.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "base/encoding.h"
#include "base/yaml.h"
#include "net/file.h"
#include "net/process.h"

namespace muster::kube {
namespace {

// A cluster, user or context, and the file that defined it.
struct ConfigEntry {
  Json fields;
  std::string file;
  std::string title;

  std::string text(std::string_view name) const { return std::string(asText(at(fields, name))); }
  Error error(std::string_view problem) const {
    return {fmt::format("{}: {}: {}", file, title, problem)};
  }
  std::string resolve(const std::string& path) const {
    std::error_code ignored;
    return std::filesystem::absolute(file, ignored).parent_path() / path;
  }
};

using ConfigEntries = std::map<std::string, ConfigEntry>;

struct MergedConfig {
  std::vector<std::string> files;
  std::string currentContext;
  // By "cluster", "user" or "context".
  std::map<std::string, ConfigEntries> entries;
};

Result<> mergeText(MergedConfig& config, std::string_view text, const std::string& file) {
  const auto documents = parseYaml(text);
  if (!documents) return Error{fmt::format("{}: {}", file, documents.error().message)};
  config.files.push_back(file);
  if (documents->empty()) return {};
  const Json& root = documents->front().value;
  const std::string_view kind = asText(at(root, "kind"));
  if (!root.is_object() || (!kind.empty() && kind != "Config")) {
    return Error{file + " is not a kubeconfig"};
  }
  if (config.currentContext.empty()) config.currentContext = asText(at(root, "current-context"));
  for (const std::string type : {"cluster", "user", "context"}) {
    const Json& list = at(root, type + "s");
    if (!list.is_array() && !list.is_null()) {
      return Error{fmt::format("{}: {}s must be a list", file, type)};
    }
    for (const Json& item : items(list)) {
      const std::string name(asText(at(item, "name")));
      config.entries[type].try_emplace(
          name, ConfigEntry{at(item, type), file, fmt::format("{} \"{}\"", type, name)});
    }
  }
  return {};
}

Result<> mergeFile(MergedConfig& config, const std::string& file) {
  const auto text = net::readFile(file);
  return text ? mergeText(config, *text, file) : text.error();
}

std::string defaultFiles() {
  const std::string listed = net::environmentVariable("KUBECONFIG");
  return listed.empty() ? net::environmentVariable("HOME") + "/.kube/config" : listed;
}

Result<MergedConfig> mergeFiles(const AccessOptions& options) {
  MergedConfig config;
  if (!options.kubeconfig.empty()) {
    if (const auto merged = mergeFile(config, options.kubeconfig); !merged) return merged.error();
    return config;
  }
  const std::string files = defaultFiles();
  for (const std::string_view file : net::splitOn(':', files)) {
    std::error_code failure;
    if (!std::filesystem::exists(file, failure) && !failure) continue;
    if (const auto merged = mergeFile(config, std::string(file)); !merged) return merged.error();
  }
  return config;
}

std::string knownNames(const ConfigEntries& entries) {
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : entries) names.push_back(name);
  return names.empty() ? "there is none" : fmt::format("there are: {}", fmt::join(names, ", "));
}

Result<ConfigEntry> findEntry(MergedConfig& config, const std::string& type,
                              const std::string& name) {
  const ConfigEntries& entries = config.entries[type];
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  return Error{fmt::format("{}: no {} is named \"{}\"; {}", fmt::join(config.files, ", "), type,
                           name, knownNames(entries))};
}

// Reads a field that names a file, or its twin that holds the content in base64.
Result<> readPem(const ConfigEntry& entry, const std::string& field, std::string& pem,
                 std::string& path) {
  const std::string data = entry.text(field + "-data");
  if (!entry.text(field).empty()) path = entry.resolve(entry.text(field));
  if (!path.empty() && !data.empty()) {
    return entry.error(fmt::format("{0} and {0}-data are both set; keep one", field));
  }
  auto content = path.empty() ? decodeBase64(data) : net::readFile(path);
  if (!content)
    return entry.error(path.empty() ? field + "-data is not base64" : content.error().message);
  pem = std::move(*content);
  return {};
}

Result<> readAddresses(const ConfigEntry& cluster, ClusterAccess& access) {
  access.server = cluster.text("server");
  if (access.server.empty()) return cluster.error("server is not set");
  if (access.server.find("://") == std::string::npos) access.server.insert(0, "https://");
  access.server.erase(access.server.find_last_not_of('/') + 1);
  const auto server = net::parseUrl(access.server);
  if (!server) return cluster.error("server is " + server.error().message);
  if (server->scheme != "https" && server->scheme != "http") {
    return cluster.error("server must begin with https:// or http://");
  }
  // Drops a user and password, which would otherwise show in messages.
  if (access.server.find('@') != std::string::npos) {
    access.server = server->scheme + "://" + server->authority() +
                    (server->target == "/" ? "" : server->target);
  }

  access.connection.proxyUrl = cluster.text("proxy-url");
  if (access.connection.proxyUrl.empty()) return {};
  const auto proxy = net::parseUrl(access.connection.proxyUrl);
  if (proxy && (proxy->scheme == "http" || proxy->scheme == "https" || proxy->scheme == "socks5")) {
    return {};
  }
  return cluster.error("proxy-url must be an http, https or socks5 URL");
}

Result<> readCluster(const ConfigEntry& cluster, ClusterAccess& access) {
  if (auto read = readAddresses(cluster, access); !read) return read;
  net::ConnectionSettings& connection = access.connection;
  connection.serverName = cluster.text("tls-server-name");
  connection.skipVerify = isTrue(at(cluster.fields, "insecure-skip-tls-verify"));
  if (auto read = readPem(cluster, "certificate-authority", connection.caBundle, access.caFile);
      !read) {
    return read;
  }
  if (connection.caBundle.empty() && access.caFile.empty()) return {};
  if (connection.skipVerify) {
    return cluster.error(
        "a certificate authority and insecure-skip-tls-verify are both set; keep one");
  }
  if (net::inspectCertificate(connection.caBundle)) return {};
  return cluster.error("the certificate authority holds no PEM certificate");
}

Json clusterInfo(const ConfigEntry& cluster, const ClusterAccess& access) {
  JsonObject info{{"server", access.server}};
  for (const char* field : {"tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (!at(cluster.fields, field).is_null()) info[field] = at(cluster.fields, field);
  }
  if (!access.connection.caBundle.empty()) {
    info["certificate-authority-data"] = encodeBase64(access.connection.caBundle);
  }
  for (const Json& extension : items(at(cluster.fields, "extensions"))) {
    if (asText(at(extension, "name")) == "client.authentication.k8s.io/exec") {
      info["config"] = at(extension, "extension");
    }
  }
  return info;
}

Result<ExecPlugin> readExec(const ConfigEntry& user) {
  const ConfigEntry exec{at(user.fields, "exec"), user.file, user.title};
  ExecPlugin plugin{.apiVersion = exec.text("apiVersion"),
                    .command = exec.text("command"),
                    .installHint = exec.text("installHint"),
                    .interactiveMode = exec.text("interactiveMode")};
  if (plugin.apiVersion != "client.authentication.k8s.io/v1" &&
      plugin.apiVersion != "client.authentication.k8s.io/v1beta1") {
    return user.error("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
  }
  if (plugin.command.empty()) return user.error("exec.command is not set");
  if (plugin.command.find('/') != std::string::npos) plugin.command = user.resolve(plugin.command);
  if (plugin.interactiveMode.empty()) plugin.interactiveMode = "IfAvailable";
  for (const Json& arg : items(at(exec.fields, "args"))) {
    if (!arg.is_string())
      return user.error("exec.args must be strings; quote numbers and booleans");
    plugin.args.emplace_back(asText(arg));
  }
  for (const Json& variable : items(at(exec.fields, "env"))) {
    const Json& value = at(variable, "value");
    if (asText(at(variable, "name")).empty() || !(value.is_string() || value.is_null())) {
      return user.error("each of exec.env needs a name and a value that is a string");
    }
    plugin.env[std::string(asText(at(variable, "name")))] = asText(value);
  }
  return plugin;
}

net::Headers impersonation(const ConfigEntry& user) {
  net::Headers headers;
  if (user.text("as").empty()) return headers;
  headers.emplace_back("Impersonate-User", user.text("as"));
  if (!user.text("as-uid").empty()) headers.emplace_back("Impersonate-Uid", user.text("as-uid"));
  for (const Json& group : items(at(user.fields, "as-groups"))) {
    headers.emplace_back("Impersonate-Group", asText(group));
  }
  for (const auto& extra : members(at(user.fields, "as-user-extra"))) {
    for (const Json& value : items(extra.value())) {
      headers.emplace_back("Impersonate-Extra-" + net::percentEncode(extra.key()), asText(value));
    }
  }
  return headers;
}

Result<> readClientCertificate(const ConfigEntry& user, ClusterAccess& access) {
  net::Certificate& pair = access.connection.clientCertificate;
  auto read = readPem(user, "client-certificate", pair.certificatePem, access.certificateFile);
  if (read) read = readPem(user, "client-key", pair.keyPem, access.keyFile);
  if (!read || (pair.empty() && access.certificateFile.empty())) return read;
  const auto usable = net::checkKeyMatches(pair);
  if (usable) return {};
  return user.error("the client certificate cannot be used: " + usable.error().message);
}

Result<> readUser(const ConfigEntry& user, const ConfigEntry& cluster, ClusterAccess& access) {
  if (auto read = readClientCertificate(user, access); !read) return read;
  access.token = net::trimmed(user.text("token"));
  if (!user.text("tokenFile").empty()) {
    access.tokenFile = user.resolve(user.text("tokenFile"));
    const auto token = net::readFile(access.tokenFile);
    if (!token && access.token.empty()) return user.error(token.error().message);
    if (token) access.token = net::trimmed(*token);
  }
  if (!access.token.empty() || !access.connection.clientCertificate.empty()) return {};

  if (!at(user.fields, "exec").is_null()) {
    auto plugin = readExec(user);
    if (!plugin) return plugin.error();
    access.exec = std::move(*plugin);
    if (isTrue(at(user.fields, "exec", "provideClusterInfo"))) {
      access.exec->clusterInfo = clusterInfo(cluster, access);
    }
  } else if (!at(user.fields, "auth-provider").is_null() || !user.text("username").empty()) {
    return user.error(
        "auth-provider and passwords are not supported; use a token, a client certificate or an "
        "exec plugin");
  }
  return {};
}

Result<ClusterAccess> fromContext(MergedConfig& config, const std::string& name) {
  const auto context = findEntry(config, "context", name);
  if (!context) return context.error();
  const auto cluster = findEntry(config, "cluster", context->text("cluster"));
  if (!cluster) return cluster.error();
  ClusterAccess access{.context = name};
  if (!context->text("namespace").empty()) access.ns = context->text("namespace");
  if (const auto read = readCluster(*cluster, access); !read) return read.error();
  if (context->text("user").empty()) return access;

  const auto user = findEntry(config, "user", context->text("user"));
  if (!user) return user.error();
  access.headers = impersonation(*user);
  // Credentials never travel in the clear.
  if (net::parseUrl(access.server)->scheme != "https") return access;
  if (const auto read = readUser(*user, *cluster, access); !read) return read.error();
  return access;
}

Result<ClusterAccess> fromServiceAccount(const std::string& folder, std::string host,
                                         const std::string& port) {
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  ClusterAccess access{.server = fmt::format("https://{}:{}", host, port),
                       .tokenFile = folder + "/token",
                       .caFile = folder + "/ca.crt"};
  const auto token = net::readFile(access.tokenFile);
  const auto authority = net::readFile(access.caFile);
  if (!token || !authority) {
    return Error{(token ? authority : token).error().message +
                 "; mount the pod's service account, or pass --kubeconfig"};
  }
  access.token = net::trimmed(*token);
  access.connection.caBundle = *authority;
  if (const auto ns = net::readFile(folder + "/namespace"); ns && !net::trimmed(*ns).empty()) {
    access.ns = net::trimmed(*ns);
  }
  return access;
}

// Why an untrusted cluster or user entry is refused, or empty.
std::string dangerIn(const ConfigEntry& entry) {
  for (const char* field : {"exec", "auth-provider"}) {
    if (at(entry.fields, field).is_null()) continue;
    return fmt::format("{} would run a plugin; use a token or a client certificate", field);
  }
  for (const std::string field :
       {"tokenFile", "certificate-authority", "client-certificate", "client-key"}) {
    if (entry.text(field).empty()) continue;
    return fmt::format("{} would read a file; use {}", field,
                       field == "tokenFile" ? "token" : field + "-data");
  }
  if (!entry.text("username").empty() || !entry.text("password").empty()) {
    return "a password is not accepted; use a token or a client certificate";
  }
  if (isTrue(at(entry.fields, "insecure-skip-tls-verify"))) {
    return "insecure-skip-tls-verify would trust any server; use certificate-authority-data";
  }
  const std::string server = net::lowerCase(entry.text("server"));
  const bool plain = server.find("://") != std::string::npos && !server.starts_with("https://");
  return plain ? "server must begin with https://" : "";
}

}  // namespace

Result<> vetUntrustedKubeconfig(std::string_view text) {
  MergedConfig config;
  if (!mergeText(config, text, "")) return {};
  for (const char* type : {"user", "cluster"}) {
    for (const auto& [name, entry] : config.entries[type]) {
      const std::string danger = dangerIn(entry);
      if (!danger.empty()) return Error{entry.title + ": " + danger};
    }
  }
  return {};
}

Result<ClusterAccess> loadUntrustedAccess(std::string_view text, const std::string& source) {
  if (const auto vetted = vetUntrustedKubeconfig(text); !vetted) {
    return Error{source + ": " + vetted.error().message};
  }
  MergedConfig config;
  if (const auto merged = mergeText(config, text, source); !merged) return merged.error();
  if (config.currentContext.empty()) return Error{source + ": current-context is not set"};
  return fromContext(config, config.currentContext);
}

Result<ClusterAccess> loadClusterAccess(const AccessOptions& options) {
  auto config = mergeFiles(options);
  if (!config) return config.error();
  const std::string context = options.context.empty() ? config->currentContext : options.context;
  const std::string host = net::environmentVariable("KUBERNETES_SERVICE_HOST");
  const std::string port = net::environmentVariable("KUBERNETES_SERVICE_PORT");
  if (context.empty() && options.kubeconfig.empty() && !host.empty() && !port.empty()) {
    return fromServiceAccount(options.serviceAccountFolder, host, port);
  }
  if (config->files.empty()) {
    return Error{fmt::format(
        "there is no kubeconfig at {}: pass --kubeconfig, set KUBECONFIG, or start a local cluster "
        "with `muster sandbox up`",
        defaultFiles())};
  }
  if (context.empty()) {
    return Error{fmt::format("{}: current-context is not set, so pass --context; {}",
                             fmt::join(config->files, ", "),
                             knownNames(config->entries["context"]))};
  }
  return fromContext(*config, context);
}

}  // namespace muster::kube
