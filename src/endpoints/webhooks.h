#pragma once

#include "api/config.h"
#include "controllers/lineage.h"
#include "controllers/published.h"
#include "endpoints/router.h"
#include "endpoints/webhook_times.h"

namespace muster::endpoints {

// Adds conversion and admission. Conversion needs no cache, and must be served before the first
// list. All that it takes by reference must outlive the router.
void addWebhooks(Router& router, WebhookTimes& times, api::Config config,
                 const controllers::Published<controllers::DefaultQueueNamespaces>& defaultQueues,
                 const controllers::Lineage& lineage,
                 const controllers::Published<controllers::DispatchingQueues>& dispatching);

}  // namespace muster::endpoints
