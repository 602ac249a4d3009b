#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/checks.h"
#include "api/provisioning.h"
#include "api/workload.h"

// The decisions of the admission check that asks for nodes. They do no I/O.
namespace muster::controllers::provisioning {

// On a request and its templates: the reservation of quota that they were made for. Names repeat
// when a Workload is evicted and comes back, perhaps with other flavors.
inline constexpr const char* kReservationMark = "muster.dev/reservation";
// On a request: the Workload's pod sets behind each of its own, such as "head,workers-a+workers-b".
inline constexpr const char* kMembersMark = "muster.dev/pod-sets";
// A request that no autoscaler has accepted after this long says so on its Workload.
inline constexpr Duration kPatienceForAcceptance = std::chrono::seconds(5);

// One check of a Workload that holds quota.
struct Case {
  const api::Workload& workload;
  const api::AdmissionCheckState& check;
  const api::ProvisioningRequestConfigSpec& config;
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

std::string requestName(const Case& asked);
std::string templateName(std::string_view request, std::string_view podSet);
// Whether a request with that name still asks for the right thing.
bool isCurrent(const api::ProvisioningRequest& request, const Case& asked);

// What the check says, given its current request. Absent if it stays as it is.
std::optional<api::AdmissionCheckState> answer(const Case& asked,
                                               const api::ProvisioningRequest* request, Time now);

}  // namespace muster::controllers::provisioning
