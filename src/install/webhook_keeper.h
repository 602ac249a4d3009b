#pragma once

#include <optional>
#include <set>
#include <string>

#include "install/mender.h"

namespace muster::install {

// The parts of the webhook configuration that only a running muster knows.
struct WebhookFacts {
  // Empty while unknown.
  std::string ownUser;
  // The namespaces that have a LocalQueue named `default`. Absent while unknown.
  std::optional<std::set<std::string, std::less<>>> defaultQueueNamespaces;
};

// Keeps those parts current. Every replica runs one. It writes when its facts change and otherwise
// looks on a timer, so replicas that disagree cannot drive each other into a loop.
class WebhookKeeper {
 public:
  WebhookKeeper(net::Scheduler& scheduler, kube::ApiServer& server);

  void start();
  // For ControlPlane::onDefaultQueueNamespaces.
  void setDefaultQueueNamespaces(const std::set<std::string, std::less<>>& namespaces);

 private:
  void look();
  void identify();
  void mend();
  void finishRound(const kube::Reply& reply);

  net::Scheduler& scheduler_;
  kube::ApiServer& server_;
  Mender mender_;
  WebhookFacts facts_;
  bool idle_ = false;
  bool changed_ = false;
  std::string lastFailure_;
  net::Handle next_;
};

}  // namespace muster::install
