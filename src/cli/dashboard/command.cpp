#include "cli/dashboard/command.h"

#include <fmt/core.h>

#include <csignal>

#include "cli/audit/setup.h"
#include "cli/inputs.h"
#include "dashboard/files.h"
#include "dashboard/server.h"
#include "net/file.h"
#include "net/log.h"
#include "net/process.h"

namespace muster::cli {
namespace {

struct DashboardArguments : AuditArguments {
  std::string listen = "127.0.0.1:0";
  bool shared = false;
  bool licenses = false;
  std::string certificateFile;
  std::string keyFile;
  int mostViewers = static_cast<int>(dashboard::ServerSettings().mostViewers);
};

Result<net::Certificate> readServingCertificate(const DashboardArguments& arguments) {
  const auto certificate = net::readFile(arguments.certificateFile);
  const auto key = net::readFile(arguments.keyFile);
  if (!certificate || !key) return (certificate ? key : certificate).error();
  return net::Certificate{*certificate, *key};
}

Result<net::ServerOptions> listenerFor(const DashboardArguments& arguments) {
  const auto address = parseAddress("--listen", arguments.listen);
  if (!address) return address.error();
  if (!arguments.shared && !dashboard::isLoopback(address->host)) {
    return Error{
        "--listen takes 127.0.0.1, ::1 or localhost, since the dashboard acts with your "
        "credentials. With --shared it has none, and may listen anywhere"};
  }
  net::ServerOptions options{.host = address->host,
                             .port = address->port,
                             .plain = arguments.certificateFile.empty(),
                             .askForCertificate = false,
                             .maxBodyBytes = std::size_t{1} << 20,
                             // A plan reads the whole cluster.
                             .requestTimeout = std::chrono::minutes(2)};
  if (options.plain) return options;
  auto certificate = readServingCertificate(arguments);
  if (!certificate) return certificate.error();
  options.certificate = *std::move(certificate);
  return options;
}

// A browser sends no fragment, so the key reaches no log and no other site.
std::string dashboardUrl(const net::ServerOptions& options, std::uint16_t port,
                         const std::string& key) {
  const std::string host = options.host.empty() ? "localhost" : options.host;
  return fmt::format("{}://{}:{}/{}", options.plain ? "http" : "https",
                     host.find(':') == std::string::npos ? host : "[" + host + "]", port,
                     key.empty() ? "" : "#key=" + key);
}

Outcome serveDashboard(const DashboardArguments& arguments, const AuditSetup& setup) {
  const auto options = listenerFor(arguments);
  if (!options) return badInput(options.error());
  const auto key = arguments.shared ? std::string() : dashboard::makeKey();
  if (!key) return failed(key.error());

  net::EventLoop loop;
  dashboard::Server server(loop, setup,
                           {*key, arguments.ns, net::environmentVariable("MUSTER_WEB_DIR"),
                            static_cast<std::size_t>(arguments.mostViewers)});
  const auto listener =
      net::TlsServer::listen(loop, *options, [&](net::ServerRequest request, net::Respond respond) {
        server.handle(std::move(request), std::move(respond));
      });
  if (!listener) return failed(listener.error());
  const net::Handle signals = loop.onSignal({SIGTERM, SIGINT}, [&](int) { loop.stop(); });

  net::Handle renewal;
  const std::function<void()> renew = [&] {
    const auto certificate = readServingCertificate(arguments);
    const auto taken =
        certificate ? (*listener)->setCertificate(*certificate) : certificate.error();
    if (!taken) log::warning("keeping the old certificate: {}", taken.error().message);
    renewal = loop.after(std::chrono::minutes(1), renew);
  };
  if (!options->plain) renew();

  fmt::print("{}\n", dashboardUrl(*options, (*listener)->port(), *key));
  std::fflush(stdout);
  printWarnings(setup.warnings);
  fmt::print(stderr, "{} Ctrl-C stops the dashboard.\n",
             arguments.shared ? "Each viewer needs a token for the cluster."
                              : "Open this address, and keep it to yourself: it acts as you.");
  loop.run();
  return {};
}

Outcome dashboardCommand(const DashboardArguments& arguments) {
  if (arguments.licenses) {
    fmt::print("{}", dashboard::fileAt("/licenses.txt", "").body);
    return {};
  }
  if (const auto options = listenerFor(arguments); !options) return badInput(options.error());
  if (!arguments.shared) {
    return withAuditSetup(arguments, [](const AuditArguments& given, const AuditSetup& setup) {
      return serveDashboard(static_cast<const DashboardArguments&>(given), setup);
    });
  }
  const auto setup = anonymousAuditSetup(arguments);
  return setup ? serveDashboard(arguments, *setup) : badInput(setup.error());
}

}  // namespace

void declareDashboard(Command& root) {
  Command& command = root.command("dashboard", "Serve a web page that shows where the GPUs are");
  DashboardArguments& arguments = command.runs(dashboardCommand);
  addSurveyOptions(command, arguments);
  command.option("--listen", &arguments.listen, "Where to serve (default: a free port on loopback)")
      .type("HOST:PORT");
  command.option("--licenses", &arguments.licenses,
                 "Only print the licences of the page's libraries and font");
  constexpr const char* kForAll = "For everyone";
  command
      .option("--shared", &arguments.shared,
              "Use no credentials of your own; each viewer brings a token")
      .under(kForAll);
  command.option("--max-viewers", &arguments.mostViewers, "Each has watches and a cache")
      .between(1, 1000)
      .showDefault()
      .under(kForAll);
  command.option("--tls-cert-file", &arguments.certificateFile, "Serve HTTPS with this certificate")
      .type("FILE")
      .needs("--tls-key-file")
      .under(kForAll);
  command.option("--tls-key-file", &arguments.keyFile, "Its key")
      .type("FILE")
      .needs("--tls-cert-file")
      .under(kForAll);
  command.example("Print an address to open", "dashboard");
  command.example("Begin with one namespace, on a port that SSH forwards",
                  "dashboard -n vision --listen 127.0.0.1:8265");
}

}  // namespace muster::cli
