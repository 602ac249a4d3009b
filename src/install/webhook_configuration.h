#pragma once

#include <optional>
#include <set>
#include <string>

#include "install/manifests.h"

namespace muster::install {

// The parts of the webhook configuration that only a running muster knows.
struct WebhookFacts {
  // Empty while unknown.
  std::string ownUser;
  // The namespaces that have a LocalQueue named `default`. Absent while unknown.
  std::optional<std::set<std::string, std::less<>>> defaultQueueNamespaces;
};

// What `install` applies. It has none of the facts, so applying it again leaves them be.
Manifest webhookConfiguration(const Options& options);

// Writes the known facts into the configuration as the API server holds it. Idempotent.
void applyFacts(Json& configuration, const WebhookFacts& facts);

}  // namespace muster::install
