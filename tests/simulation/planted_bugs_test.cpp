#include <gmock/gmock.h>

#include "api/well_known.h"
#include "tests/simulation/simulation.h"
#include "tests/simulation/world/administrator.h"
#include "tests/simulation/world/racks.h"

// Each bug is planted in what muster hears or says, so that the product needs no hooks.
namespace muster::simulation {
namespace {

constexpr std::uint64_t kSeedsToCatchABug = 300;

struct PlantedBug {
  const char* name;
  Invariant caughtBy;
  // Part of the violation's detail.
  const char* symptom;
  Tampering tampering;
  std::uint64_t firstSeed = 1;
};

void PrintTo(const PlantedBug& bug, std::ostream* out) {
  *out << bug.name;
}

Tampering misreading(const api::Resource& resource, const std::function<void(Json&)>& change) {
  return {.object = [=](Json& object) {
    if (asText(at(object, "kind")) == resource.kind) change(object);
  }};
}

Tampering miswriting(const api::Resource& resource, kube::Verb verb,
                     const std::function<void(Json&)>& change) {
  return {.request = [=](kube::Request& request) {
    if (request.resource != resource || request.verb != verb) return;
    Json body = *parseJson(request.body);
    change(body);
    request.body = serialize(body);
  }};
}

void replaceEverywhere(Json& json, std::string_view name, const Json& value) {
  if (json.is_array()) {
    for (Json& item : json.get_array()) replaceEverywhere(item, name, value);
  } else if (json.is_object()) {
    for (auto& member : json.get_object()) {
      if (member.key() == name) member.value() = value;
      replaceEverywhere(member.value(), name, value);
    }
  }
}

Tampering seeingQuotaOf(int amount) {
  return misreading(api::kClusterQueues,
                    [=](Json& queue) { replaceEverywhere(queue, "nominalQuota", amount); });
}

// It hears a refusal where it heard nothing. The checker hears the truth.
void takeDoubtForRefusal(const kube::Request& request, kube::Reply& reply) {
  if (request.verb == kube::Verb::Apply && (reply.code == 0 || reply.code >= 500)) {
    reply = refusal(403, "Forbidden", "planted");
  }
}

void admitBeforeChecks(Json& body) {
  if (at(body, "status", "admission").is_null() || !conditionOf(body, "Admitted").is_null()) return;
  Json admitted = conditionOf(body, "QuotaReserved");
  ensure(admitted, "type") = "Admitted";
  append(ensure(body, "status", "conditions"), std::move(admitted));
}

Tampering ignoringChecks() {
  Tampering tampering = miswriting(api::kWorkloads, kube::Verb::Apply, admitBeforeChecks);
  tampering.object = misreading(api::kWorkloads, [](Json& workload) {
                       eraseMember(ensure(workload, "status"), "admissionChecks");
                     }).object;
  return tampering;
}

void overlookStartByHand(Json& job) {
  const Json& marks = at(job, "spec", "template", "metadata", "annotations");
  if (at(marks, api::annotations::kWorkload).is_null()) ensure(job, "spec", "suspend") = true;
}

void takeTerminatingForGone(Json& pod) {
  if (!at(pod, "metadata", "deletionTimestamp").is_null()) {
    ensure(pod, "status", "phase") = "Failed";
  }
}

void overlookGraceEnd(Json& pod) {
  eraseMember(ensure(pod, "metadata"), "deletionTimestamp");
}

void takeSuccessForFailure(Json& job) {
  if (!hasCondition(job, "Complete")) return;
  ensure(job, "status", "conditions") =
      JsonArray(1, JsonObject{{"type", "Failed"}, {"status", "True"}});
}

// The other replica's Lease looks free.
void overlookHolder(Json& lease) {
  ensure(lease, "spec", "leaseDurationSeconds") = 0;
}

void overlookUnreadiness(Json& node) {
  ensure(node, "status", "conditions") =
      JsonArray(1, JsonObject{{"type", "Ready"}, {"status", "True"}});
}

void takeBackfillForStrictFifo(Json& queue) {
  if (at(queue, "metadata", "annotations", api::annotations::kBackfill) != "true") return;
  eraseMember(ensure(queue, "metadata", "annotations"), api::annotations::kBackfill);
  ensure(queue, "spec", "queueingStrategy") = "StrictFIFO";
}

Tampering seeingDefaultRunTimeOf(const char* length) {
  return misreading(api::kClusterQueues, [=](Json& queue) {
    replaceEverywhere(queue, api::annotations::kDefaultRunTime, length);
  });
}

std::vector<PlantedBug> plantedBugs() {
  using enum Invariant;
  using enum kube::Verb;
  return {
      {"SeesMoreQuotaThanThereIs", WithinLimits, "passes a limit", seeingQuotaOf(9)},
      {"ReturnsTheQuotaOfAnUnknownWrite",
       WithinLimits,
       "passes a limit",
       {.reply = takeDoubtForRefusal}},
      {"StartsWhereItShouldStop", StartsOnlyAdmitted, "no admission",
       miswriting(api::kJobs, MergePatch,
                  [](Json& patch) { replaceEverywhere(patch, "suspend", false); })},
      {"StartsBeforeChecksAreReady", StartsOnlyAdmitted, "no admission", ignoringChecks()},
      {"DeletesByNameAlone", DeletesAreGuarded, "no UID precondition",
       miswriting(api::kWorkloads, Delete,
                  [](Json& options) { eraseMember(options, "preconditions"); })},
      {"OverlooksAJobStartedByHand", NothingRunsUnadmitted, "is not admitted",
       misreading(api::kJobs, overlookStartByHand)},
      {"SeesLessQuotaThanThereIs", NothingWaitsNeedlessly, "could be admitted", seeingQuotaOf(0)},
      {"WaitsForPodsOnADeadNode", LedgerIsTrue, "has not been released",
       misreading(api::kPods, overlookGraceEnd)},
      {"TakesTerminatingPodsForGone", PodsHoldQuota, "",
       misreading(api::kPods, takeTerminatingForGone)},
      {"NeverSeesItsOwnStatus", ComesToRest, "localqueues/status",
       misreading(api::kLocalQueues, [](Json& queue) { eraseMember(queue, "status"); })},
      {"AdmitsWithoutAPrecondition", CompletesOnce, "a second time",
       miswriting(api::kWorkloads, Apply,
                  [](Json& body) { eraseMember(ensure(body, "metadata"), "resourceVersion"); })},
      {"TakesSuccessForFailure", CompletesOnce, "not Finished as Succeeded",
       misreading(api::kJobs, takeSuccessForFailure)},
      {"TakesALeaseThatIsHeld", OnlyTheLeaderWrites, "holds the Lease",
       misreading(api::kLeases, overlookHolder)},
      {"SeesMoreGpusThanANodeHas", PodsAreInTheirPlaces, "has no room",
       misreading(api::kNodes, [](Json& node) { replaceEverywhere(node, kGpu, 9); }),
       kFirstSeedWithRacks},
      {"TakesAllRacksForOne", PodsAreInTheirPlaces, "another rack",
       misreading(api::kNodes, [](Json& node) { replaceEverywhere(node, kRackLabel, "one"); }),
       kFirstSeedWithRacks},
      {"OverlooksAFailedNode", PodsAreInTheirPlaces, "never gets a node",
       misreading(api::kNodes, overlookUnreadiness), kFirstSeedWithRacks},
      {"SeesFewerGpusThanANodeHas", NothingWaitsNeedlessly, "could be admitted",
       misreading(api::kNodes, [](Json& node) { replaceEverywhere(node, kGpu, 1); }),
       kFirstSeedWithRacks},
      {"LetsNobodyPassAReservation", NothingWaitsNeedlessly, "could be admitted",
       misreading(api::kClusterQueues, takeBackfillForStrictFifo), kFirstSeedWithBackfill},
      {"ExpectsRunsToEndSooner", ReservedStartsAreTrue, "will not fit",
       seeingDefaultRunTimeOf("5h"), kFirstSeedWithBackfill},
      {"ExpectsRunsToEndLater", ReservedStartsAreTrue, "will fit before",
       seeingDefaultRunTimeOf("50h"), kFirstSeedWithBackfill},
  };
}

class Checker : public testing::TestWithParam<PlantedBug> {};

TEST_P(Checker, CatchesAMusterThat) {
  const PlantedBug& bug = GetParam();
  std::string others;
  for (std::uint64_t seed = bug.firstSeed; seed < bug.firstSeed + kSeedsToCatchABug; ++seed) {
    const Finding finding = simulate({.seed = seed, .tampering = bug.tampering}).finding;
    if (!finding) continue;
    if (finding->invariant == bug.caughtBy &&
        finding->detail.find(bug.symptom) != std::string::npos) {
      return;
    }
    others = finding->text();
  }
  FAIL() << "no seed violates \"" << nameOf(bug.caughtBy) << "\"; another finding: " << others;
}

INSTANTIATE_TEST_SUITE_P(PlantedBugs, Checker, testing::ValuesIn(plantedBugs()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace muster::simulation
