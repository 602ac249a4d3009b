#include "kube/credentials.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/yaml.h"
#include "net/file.h"

namespace muster::kube {
namespace {

constexpr Duration kFileLifetime = std::chrono::minutes(1);
constexpr Duration kShortestFileLifetime = std::chrono::seconds(1);

// Empty if there is no such file, or none is named.
std::string contentOrEmpty(const std::string& path) {
  auto content = net::readFile(path);
  return content ? std::move(*content) : "";
}

// The end of a plugin's stderr, which is where it says what went wrong.
std::string lastWords(std::string_view text) {
  constexpr std::size_t kLongest = 500;
  text = net::trimmed(text);
  if (text.size() > kLongest) text.remove_prefix(text.size() - kLongest);
  return text.empty() ? "" : ": " + std::string(text);
}

}  // namespace

Credentials::Credentials(net::EventLoop& loop, const net::Scheduler& clock, ClusterAccess access)
    : loop_(loop), clock_(clock), access_(std::move(access)), filesReadAt_(clock.monotonic()) {
  use(access_.token, access_.connection);
  if (access_.exec) expiry_ = Time::min();
}

Credentials::Current Credentials::current() {
  if (clock_.monotonic() >= filesReadAt_ + kFileLifetime) readFilesAgain();
  return clock_.now() < expiry_ ? current_ : nullptr;
}

void Credentials::rejected(const Current& credential) {
  if (credential != current_) return;
  if (access_.exec) expiry_ = Time::min();
  readFilesAgain();
}

void Credentials::unreachable() {
  if (clock_.monotonic() >= filesReadAt_ + kShortestFileLifetime) readFilesAgain();
}

void Credentials::use(std::string token, net::ConnectionSettings connection) {
  current_ = std::make_shared<Credential>(Credential{
      std::move(token), std::make_shared<net::ConnectionSettings>(std::move(connection))});
}

// A file can be missing or half written while it rotates, so the last good content stays.
void Credentials::readFilesAgain() {
  filesReadAt_ = clock_.monotonic();
  followKubeconfig();
  const std::string token(net::trimmed(contentOrEmpty(access_.tokenFile)));
  net::ConnectionSettings connection = *current_->connection;
  if (std::string bundle = contentOrEmpty(access_.caFile); net::inspectCertificate(bundle)) {
    connection.caBundle = std::move(bundle);
  }
  if (net::Certificate pair{contentOrEmpty(access_.certificateFile),
                            contentOrEmpty(access_.keyFile)};
      net::checkKeyMatches(pair)) {
    connection.clientCertificate = std::move(pair);
  }
  use(token.empty() ? current_->token : token, std::move(connection));
}

// What is meant for another server is never sent to this one.
void Credentials::followKubeconfig() {
  if (!access_.followedKubeconfig || access_.context.empty()) return;
  const std::string& file = *access_.followedKubeconfig;
  // A pipe can be read only once, and opening it again could block.
  if (std::error_code ignored; !file.empty() && !std::filesystem::is_regular_file(file, ignored)) {
    return;
  }
  const auto latest = loadClusterAccess({file, access_.context});
  if (!latest || latest->server != access_.server) return;
  std::string token = current_->token;
  net::ConnectionSettings connection = *current_->connection;
  if (net::inspectCertificate(latest->connection.caBundle)) {
    connection.caBundle = latest->connection.caBundle;
    access_.caFile = latest->caFile;
  }
  if (!access_.exec && (!latest->token.empty() || !latest->connection.clientCertificate.empty())) {
    token = latest->token;
    connection.clientCertificate = latest->connection.clientCertificate;
    access_.tokenFile = latest->tokenFile;
    access_.certificateFile = latest->certificateFile;
    access_.keyFile = latest->keyFile;
  }
  use(std::move(token), std::move(connection));
}

void Credentials::fetch(std::function<void(const Result<Current>&)> done) {
  if (std::exchange(fetched_, std::move(done))) return;
  const auto finish = [this](const Result<net::ProcessOutput>& output) {
    std::exchange(fetched_, nullptr)(takePluginOutput(output));
  };
  const net::Command command = pluginCommand();
  if (access_.exec->interactiveMode == "Always" && !command.interactive) {
    plugin_ =
        loop_.after({}, [finish] { finish(Error{"it needs a terminal, and there is none"}); });
    return;
  }
  plugin_ = net::startProcess(loop_, command, finish);
}

net::Command Credentials::pluginCommand() const {
  const ExecPlugin& plugin = *access_.exec;
  net::Command command{
      .program = plugin.command,
      .args = plugin.args,
      .env = plugin.env,
      .maxOutputBytes = std::size_t{1} << 20,
      .interactive = plugin.interactiveMode != "Never" && isatty(STDIN_FILENO) == 1};
  // A person may have to log in.
  if (command.interactive) command.timeout = std::chrono::minutes(10);
  Json info = JsonObject{{"apiVersion", plugin.apiVersion}, {"kind", "ExecCredential"}};
  ensure(info, "spec", "interactive") = command.interactive;
  if (!plugin.clusterInfo.is_null()) ensure(info, "spec", "cluster") = plugin.clusterInfo;
  command.env["KUBERNETES_EXEC_INFO"] = serialize(info);
  return command;
}

// No message repeats the plugin's stdout, which holds the secret.
Result<Credentials::Current> Credentials::takePluginOutput(
    const Result<net::ProcessOutput>& output) {
  const ExecPlugin& plugin = *access_.exec;
  const auto failure = [&](std::string_view why) {
    return Error{fmt::format("the credential plugin {} failed: {}", plugin.command, why)};
  };
  if (!output) {
    const std::string_view hint = net::trimmed(plugin.installHint);
    return failure(output.error().message + (hint.empty() ? "" : ". " + std::string(hint)));
  }
  if (output->exitCode != 0) {
    return failure(fmt::format("exit code {}{}", output->exitCode, lastWords(output->err)));
  }
  const auto documents = parseYaml(output->out);
  if (!documents || documents->empty()) return failure("it printed neither JSON nor YAML");
  const Json& reply = documents->front().value;
  if (asText(at(reply, "kind")) != "ExecCredential" ||
      asText(at(reply, "apiVersion")) != plugin.apiVersion) {
    return failure("it printed no ExecCredential of version " + plugin.apiVersion);
  }

  const auto field = [&](const char* name) {
    return std::string(asText(at(reply, "status", name)));
  };
  net::ConnectionSettings connection = *current_->connection;
  connection.clientCertificate = {field("clientCertificateData"), field("clientKeyData")};
  if (connection.clientCertificate != net::Certificate()) {
    const auto usable = net::checkKeyMatches(connection.clientCertificate);
    if (!usable) return failure(usable.error().message);
  } else if (field("token").empty()) {
    return failure("it gave neither a token nor a certificate");
  }
  const std::string until = field("expirationTimestamp");
  const auto expiry = until.empty() ? Time::max() : parseTime(until);
  if (!expiry) return failure("its expirationTimestamp is not a time");
  expiry_ = *expiry;
  use(field("token"), std::move(connection));
  return current_;
}

}  // namespace muster::kube
