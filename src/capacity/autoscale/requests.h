#pragma once

#include <optional>
#include <vector>

#include "capacity/autoscale/round.h"

// From a ProvisioningRequest to its booking, its purchase and its next status.
namespace muster::capacity::autoscale {

// A request that muster serves and that has neither failed nor expired.
struct OpenRequest {
  const api::ProvisioningRequest* object = nullptr;
  // As it is stored.
  Booking booking;
  // By pod set. Null for one that is missing.
  std::vector<const StoredTemplate*> templates;
  // Why no plan can be made for it, such as a missing template.
  std::string defect;
  // How many of its pods kube-scheduler has turned down.
  int unschedulable = 0;
};

struct Answer {
  api::ProvisioningRequestStatus status;
  // Without places if the request holds no room.
  Standing standing;
  Purchase purchase;
  std::optional<Refusal> refusal;
  // It gives up room that it held.
  bool releases = false;
};

bool isProvisioned(const api::ProvisioningRequest& request);
bool wantsPlaceholders(const api::ProvisioningRequest& request);
// The name of the other autoscaler's request whose nodes it books, or empty.
std::string_view followedBy(const api::ProvisioningRequest& request);
bool hasEnded(const api::ProvisioningRequestStatus& status);
bool serves(const Round& round, const api::ProvisioningRequest& request);
// Those that are provisioned, then the others, each from the oldest on.
std::vector<OpenRequest> openRequests(const Round& round);
// One for each request. It changes the board, and nothing in the round but when to look again.
std::vector<Answer> answerRequests(Round& round, Board& board,
                                   const std::vector<OpenRequest>& open);
void carryOut(Round& round, const OpenRequest& request, const Answer& answer);

// Asks for the steering labels and the shield on a booking's nodes.
void markBooked(Round& round, const Booking& booking);

}  // namespace muster::capacity::autoscale
