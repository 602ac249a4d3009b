#include "cli/serving_thread.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/encoding.h"
#include "net/file.h"
#include "net/log.h"

namespace muster::cli {
namespace {

constexpr Duration kQuietBeforeStop = std::chrono::seconds(1);
// Well within the pod's grace period.
constexpr Duration kLongestWindDown = std::chrono::seconds(10);

// Only one process at a time can listen on an address of one network namespace in one boot. An
// identity made of these is therefore unique among the living, and a replica that restarts after a
// crash takes its own Lease back without waiting for it to expire.
std::string leaseIdentity(std::string_view host, std::uint16_t port, std::uint64_t chance) {
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  std::error_code failure;
  const auto network = std::filesystem::read_symlink("/proc/self/ns/net", failure);
  const auto boot = net::readFile("/proc/sys/kernel/random/boot_id");
  const std::string place = boot && !failure
                                ? fmt::format("{} {} {}", *boot, network.string(), host)
                                : std::to_string(chance);
  return fmt::format("{}_{}_{}", machine.data(), port, sha256Hex(place).substr(0, 16));
}

}  // namespace

ServingThread::~ServingThread() {
  if (!started()) return;
  loop_.stop();
  thread_.join();
}

Result<> ServingThread::start(net::ServerOptions options, net::RequestHandler handler) {
  const std::string host = options.host;
  auto server = net::TlsServer::listen(loop_, std::move(options), std::move(handler));
  if (!server) return server.error();
  server_ = *std::move(server);
  identity_ = leaseIdentity(host, server_->port(), loop_.random());
  log::info("serving on {}:{}", host, server_->port());
  auth_.start();
  thread_ = std::thread([this] { loop_.run(); });
  return {};
}

void ServingThread::setCertificate(const net::Certificate& certificate) {
  if (const auto set = server_->setCertificate(certificate); !set) {
    log::error("keeping the old serving certificate: {}", set.error().message);
  }
}

void ServingThread::compete(const api::LeaderElection& settings,
                            kube::ElectionCallbacks callbacks) {
  kube::ElectionOptions options{.lease = {settings.resourceNamespace, settings.resourceName},
                                .identity = identity_,
                                .duration = settings.leaseDuration,
                                .renewDeadline = settings.renewDeadline,
                                .retryPeriod = settings.retryPeriod};
  loop_.post([this, options = std::move(options), callbacks = std::move(callbacks)] {
    election_.emplace(loop_, client_, options, callbacks).start();
  });
}

void ServingThread::retire(std::function<void()> done) {
  auto stopServing = [this, done = std::move(done)] {
    server_->windDown(kQuietBeforeStop, kLongestWindDown, done);
  };
  loop_.post([this, stopServing = std::move(stopServing)] {
    if (!election_) return stopServing();
    election_->release(stopServing);
  });
}

}  // namespace muster::cli
