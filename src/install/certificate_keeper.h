#pragma once

#include <functional>
#include <string>

#include "api/config.h"
#include "install/mender.h"
#include "net/certificates.h"

namespace muster::install {

// Keeps the serving certificate valid, and trusted by the API server. Every replica runs one.
class CertificateKeeper {
 public:
  using Listener = std::function<void(const net::Certificate&)>;

  // `serve` gets the first certificate, and each that replaces it.
  CertificateKeeper(net::Scheduler& scheduler, kube::ApiServer& server, api::Config config,
                    Listener serve);

  // `gaveUp` is called if no first certificate can be had and waiting will not help, as when muster
  // is not installed. Other failures are logged and tried again.
  void start(std::function<void(const Error&)> gaveUp);

 private:
  void look();
  void readFolder();
  void onSecret(const kube::Reply& reply);
  void restoreSecret();
  void publish(std::size_t target);
  void finishRound();
  void fail(const std::string& why, bool lasting);

  net::Scheduler& scheduler_;
  kube::ApiServer& server_;
  api::Config config_;
  Listener serve_;
  std::function<void(const Error&)> gaveUp_;
  Mender mender_;

  net::Certificate latest_;
  net::Certificate served_;
  std::string bundle_;
  std::string publishedBundle_;
  Instant publishedAt_;
  bool publishedAll_ = false;
  std::string lastFailure_;
  net::Handle next_;
};

}  // namespace muster::install
