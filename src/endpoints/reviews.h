#pragma once

#include "api/config.h"
#include "controllers/lineage.h"
#include "controllers/published.h"
#include "net/tls_server.h"

// The answers to the API server's reviews, as pure functions.
namespace muster::endpoints {

// `defaultQueues` and `dispatching` are null until the LocalQueues have been listed.
net::ServerResponse answerAdmissionReview(const Json& review, const api::Config& config,
                                          const controllers::DefaultQueueNamespaces* defaultQueues,
                                          const controllers::Lineage& lineage,
                                          const controllers::DispatchingQueues* dispatching);
// For a write to a part of a job by someone else than that job's controller.
net::ServerResponse answerPartReview(const Json& review, const api::Config& config,
                                     const controllers::DefaultQueueNamespaces* defaultQueues,
                                     const controllers::Lineage& lineage,
                                     const controllers::DispatchingQueues* dispatching);

net::ServerResponse answerConversionReview(Json review);

}  // namespace muster::endpoints
