#pragma once

#include <gtest/gtest.h>

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "net/tls_server.h"

namespace muster::test {

inline Time wallTime() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

// Runs the loop until the condition holds, and fails the test if it never does.
inline void runUntil(net::EventLoop& loop, const std::function<bool()>& condition) {
  const Instant deadline = loop.monotonic() + std::chrono::seconds(30);
  while (!condition()) {
    if (loop.monotonic() > deadline) return ADD_FAILURE() << "the condition never held";
    const net::Handle tick = loop.after(std::chrono::milliseconds(1), [&] { loop.stop(); });
    loop.run();
  }
}

// An HTTPS server on loopback, on a thread and under an authority of its own.
class LocalServer {
 public:
  explicit LocalServer(net::RequestHandler handler, net::ServerOptions options = {}) {
    options.certificate = issue({.hosts = {"127.0.0.1", "cluster.test"}});
    server_ = *net::TlsServer::listen(
        loop_, std::move(options),
        [this, handler = std::move(handler)](net::ServerRequest request, net::Respond respond) {
          {
            const std::lock_guard lock(mutex_);
            requests_.push_back(request);
          }
          handler(std::move(request), std::move(respond));
        });
    thread_ = std::thread([this] { loop_.run(); });
  }
  ~LocalServer() {
    loop_.stop();
    thread_.join();
  }

  net::Certificate issue(const net::CertificateRequest& request) const {
    return *net::issueCertificate(authority_, request, wallTime());
  }
  const std::string& caBundle() const { return authority_.certificatePem; }
  std::string url() const { return "https://127.0.0.1:" + std::to_string(server_->port()); }
  net::TlsServer& server() { return *server_; }
  net::EventLoop& loop() { return loop_; }
  std::vector<net::ServerRequest> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

 private:
  net::Certificate authority_ = *net::makeAuthority("test", wallTime());
  net::EventLoop loop_;
  std::unique_ptr<net::TlsServer> server_;
  mutable std::mutex mutex_;
  std::vector<net::ServerRequest> requests_;
  std::thread thread_;
};

}  // namespace muster::test
