#pragma once

#include <memory>
#include <string>

#include "net/tls_server.h"

namespace muster::endpoints {

// How long the webhooks take from a whole request to its answer. Safe on any thread.
class WebhookTimes {
 public:
  WebhookTimes();
  ~WebhookTimes();

  // `handler` must answer before it returns, and the result must not outlive this.
  net::RequestHandler timed(const std::string& webhook, net::RequestHandler handler);
  std::string exposition() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::endpoints
