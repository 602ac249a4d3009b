#include "api/tables/tables.h"

namespace muster::api::schema {
namespace {

constexpr Field kResourceUsageFields[] = {
    field<&ResourceUsage::name>("name", "The resource.", {kRequired}),
    field<&ResourceUsage::total>("total", "The amount in use."),
    field<&ResourceUsage::borrowed>("borrowed", "The part of it above the nominal quota."),
};
constexpr Object<ResourceUsage> kResourceUsage{kResourceUsageFields};
// A LocalQueue has no quota of its own, so it borrows nothing.
constexpr Object<ResourceUsage> kLocalResourceUsage{std::span(kResourceUsageFields).first(2)};

constexpr std::array<Field, 2> flavorUsageFields(const Object<ResourceUsage>& resource) {
  return {field<&FlavorUsage::name>("name", "The ResourceFlavor.",
                                    {kRequired, maxLength(253), kSubdomain}),
          field<&FlavorUsage::resources>("resources", resource, "Its resources.",
                                         {kRequired, maxItems(64), keyedBy("name")})};
}
constexpr auto kFlavorUsageFields = flavorUsageFields(kResourceUsage);
constexpr Object<FlavorUsage> kFlavorUsage{kFlavorUsageFields};
constexpr auto kLocalFlavorUsageFields = flavorUsageFields(kLocalResourceUsage);
constexpr Object<FlavorUsage> kLocalFlavorUsage{kLocalFlavorUsageFields};

constexpr Field kRecentUsageFields[] = {
    field<&AdmissionFairSharingStatus::consumedResources>(
        "consumedResources", "Average usage, in which older samples count for less.", {kRequired}),
    field<&AdmissionFairSharingStatus::lastUpdate>("lastUpdate", "When it was last sampled.",
                                                   {kRequired}),
};
constexpr Object<AdmissionFairSharingStatus> kRecentUsage{kRecentUsageFields};

constexpr std::array<Field, 2> shareFields(Rules recentUsage) {
  return {
      field<&FairSharingStatus::weightedShare>(
          "weightedShare",
          "Thousandths of the lendable quota that it borrows, for the resource where that is "
          "highest, divided by its weight.",
          {kRequired}),
      field<&FairSharingStatus::admissionFairSharingStatus>(
          "admissionFairSharingStatus", kRecentUsage, "A LocalQueue's recent usage.", recentUsage)};
}
constexpr auto kShareFields = shareFields({kOnlyV1});
constexpr Object<FairSharingStatus> kShare{kShareFields};
constexpr auto kLocalShareFields = shareFields({});
constexpr Object<FairSharingStatus> kLocalShare{kLocalShareFields};

template <class Status>
constexpr std::array<Field, 8> queueStatusFields(const Object<FlavorUsage>& usage, Rule usageName,
                                                 const Object<FairSharingStatus>& share,
                                                 Field onlyInV1) {
  return {
      conditionsField<&Status::conditions>("Active says whether it can admit, and if not, why."),
      field<&Status::flavorsReservation>("flavorsReservation", usage,
                                         "Quota that its Workloads have reserved.",
                                         {maxItems(64), keyedBy("name")}),
      field<&Status::flavorsUsage>("flavorsUsage", usage, "Quota that admitted Workloads hold.",
                                   {maxItems(64), keyedBy("name"), usageName}),
      field<&Status::pendingWorkloads>("pendingWorkloads", "Workloads that wait for quota."),
      field<&Status::reservingWorkloads>("reservingWorkloads",
                                         "Workloads that hold quota, admitted or not."),
      field<&Status::admittedWorkloads>("admittedWorkloads",
                                        "Workloads that hold quota and passed every check."),
      field<&Status::fairSharing>("fairSharing", share, "Its standing in fair sharing."),
      onlyInV1,
  };
}

constexpr Field kPendingHeadFields[] = {
    unkept("name", kText, "The Workload's name.", {kRequired}),
    unkept("namespace", kText, "The Workload's namespace.", {kRequired}),
};
constexpr Object<Unkept> kPendingHead{kPendingHeadFields};

constexpr Field kPendingStatusFields[] = {
    unkeptList("clusterQueuePendingWorkload", kPendingHead, "The first Workloads in the queue."),
    unkept("lastChangeTime", kTime, "When the list last changed.", {kRequired}),
};
constexpr Object<Unkept> kPendingStatus{kPendingStatusFields};

constexpr auto kClusterQueueStatusFields = queueStatusFields<ClusterQueueStatus>(
    kFlavorUsage, {}, kShare,
    unkept("pendingWorkloadsStatus", kPendingStatus,
           "Never set. The visibility API lists waiting Workloads.", {kOnlyV1}));

constexpr Field kFlavorTopologyFields[] = {
    unkept("name", kText, "The Topology.", {kRequired, maxLength(253), kSubdomain}),
    unkeptList("levels", kText, "Its node labels.", {kRequired, minItems(1), maxItems(16)}),
};
constexpr Object<Unkept> kFlavorTopology{kFlavorTopologyFields};

constexpr Field kFlavorSummaryFields[] = {
    unkept("name", kText, "The ResourceFlavor.", {kRequired, maxLength(253), kSubdomain}),
    unkeptList("resources", kText, "The resources that it offers.", {maxItems(64), kSet}),
    unkept("nodeLabels", kTextMap, "The labels of its nodes.", {maxKeys(8), kAtomic}),
    unkeptList("nodeTaints", kTaint, "The taints of its nodes.", {maxItems(8)}),
    unkept("topology", kFlavorTopology, "The topology of its nodes."),
};
constexpr Object<Unkept> kFlavorSummary{kFlavorSummaryFields};

constexpr auto kLocalQueueStatusFields = queueStatusFields<LocalQueueStatus>(
    kLocalFlavorUsage, v1Name("flavorUsage"), kLocalShare,
    unkeptList("flavors", kFlavorSummary, "Never set. The ResourceFlavors describe themselves.",
               {kOnlyV1, maxItems(64), keyedBy("name")}));

constexpr Field kCohortStatusFields[] = {
    field<&CohortStatus::fairSharing>("fairSharing", kShare, "Its standing in fair sharing."),
};

}  // namespace

constinit const Object<ClusterQueueStatus> kClusterQueueStatus{kClusterQueueStatusFields};
constinit const Object<LocalQueueStatus> kLocalQueueStatus{kLocalQueueStatusFields};
constinit const Object<CohortStatus> kCohortStatus{kCohortStatusFields};

}  // namespace muster::api::schema
