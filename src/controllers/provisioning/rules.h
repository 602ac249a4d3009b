#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/checks.h"
#include "api/provisioning.h"
#include "api/queues.h"
#include "api/workload.h"
#include "controllers/provisioning/check_options.h"

// The decisions of the admission check that asks for nodes. They do no I/O.
namespace muster::controllers::provisioning {

// On a request and its templates: the reservation of quota that they were made for. Names repeat
// when a Workload is evicted and comes back, perhaps with other flavors.
inline constexpr const char* kReservationMark = "muster.dev/reservation";
// On a follower: the UID of the request that it follows.
inline constexpr const char* kFollowedMark = "muster.dev/followed";
// A request that no autoscaler has accepted after this long says so on its Workload.
inline constexpr Duration kPatienceForAcceptance = std::chrono::seconds(5);

// One check of a Workload that holds quota.
struct Case {
  const api::Workload& workload;
  const api::AdmissionCheckState& check;
  const api::ProvisioningRequestConfigSpec& config;
  CheckOptions options;
};

struct NeededPodSet {
  // In the Workload's spec.podSets.
  std::size_t index = 0;
  const api::PodSetAssignment* assignment = nullptr;
  std::int32_t count = 0;
};

// Whether it holds quota that it is not about to lose.
bool wantsNodes(const api::Workload& workload);
std::string reservationOf(const api::Workload& workload);
// The pod sets that use a managed resource and were admitted with at least one pod.
std::vector<NeededPodSet> neededPodSets(const Case& asked);
// The config's, with the Workload's annotations on top.
StringMap parametersOf(const Case& asked);
// For the parameter ValidUntilSeconds. The case must have a time-out.
std::string timeoutInSeconds(const Case& asked);
// What the config's podSetUpdates take from the request.
StringMap selectorFromDetails(const Case& asked, const api::ProvisioningRequest& request);

std::string requestName(const Case& asked);
std::string templateName(std::string_view request, std::string_view podSet);
// Whether a request with that name still asks for the right thing.
bool isCurrent(const api::ProvisioningRequest& request, const Case& asked);

// Whether another autoscaler calls the request provisioned, and the check wants to see the nodes.
bool needsFollower(const Case& asked, const api::ProvisioningRequest& request);
std::string followerName(const api::ProvisioningRequest& request);
bool follows(const api::ProvisioningRequest& follower, const api::ProvisioningRequest& request);

// What the check says, given its current request and that one's follower. Absent if it stays as it
// is.
std::optional<api::AdmissionCheckState> answer(const Case& asked,
                                               const api::ProvisioningRequest* request, Time now,
                                               const api::ProvisioningRequest* follower = nullptr);

// The assigned flavors to go without once the check has failed: those that it was for, where the
// queue has others.
std::vector<std::string> flavorsToSkip(const Case& asked, const api::ClusterQueue& queue);

}  // namespace muster::controllers::provisioning
