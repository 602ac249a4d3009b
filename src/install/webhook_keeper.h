#pragma once

#include <set>
#include <string>

#include "install/mender.h"
#include "install/webhook_configuration.h"

namespace muster::install {

// Keeps the WebhookFacts in the cluster current. Every replica runs one. It writes when its facts
// change and otherwise looks on a timer, so replicas that disagree cannot drive each other into a
// loop.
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
