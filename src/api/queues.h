#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "base/quantity.h"
#include "base/selector.h"

namespace muster::api {

struct ResourceQuota {
  std::string name;
  Quantity nominalQuota;
  std::optional<Quantity> borrowingLimit;
  std::optional<Quantity> lendingLimit;

  bool operator==(const ResourceQuota&) const = default;
};

struct FlavorQuotas {
  std::string name;
  std::vector<ResourceQuota> resources;

  bool operator==(const FlavorQuotas&) const = default;
};

struct ResourceGroup {
  std::vector<std::string> coveredResources;
  std::vector<FlavorQuotas> flavors;

  bool operator==(const ResourceGroup&) const = default;
};

enum class QueueingStrategy { StrictFIFO, BestEffortFIFO };
enum class StopPolicy { None, Hold, HoldAndDrain };
enum class FungibilityPolicy { MayStopSearch, TryNextFlavor };
enum class FungibilityPreference { BorrowingOverPreemption, PreemptionOverBorrowing };
enum class PreemptionPolicy { Never, LowerPriority, LowerOrNewerEqualPriority, Any };
enum class AdmissionMode { UsageBasedAdmissionFairSharing, NoAdmissionFairSharing };
enum class MigrationMode { TryPreferredFlavors, RetainFirstAdmission };

struct FlavorFungibility {
  FungibilityPolicy whenCanBorrow = FungibilityPolicy::MayStopSearch;
  FungibilityPolicy whenCanPreempt = FungibilityPolicy::TryNextFlavor;
  std::optional<FungibilityPreference> preference;

  bool operator==(const FlavorFungibility&) const = default;
};

struct BorrowWithinCohort {
  PreemptionPolicy policy = PreemptionPolicy::Never;
  std::optional<std::int32_t> maxPriorityThreshold;

  bool operator==(const BorrowWithinCohort&) const = default;
};

struct Preemption {
  PreemptionPolicy reclaimWithinCohort = PreemptionPolicy::Never;
  BorrowWithinCohort borrowWithinCohort;
  PreemptionPolicy withinClusterQueue = PreemptionPolicy::Never;

  bool operator==(const Preemption&) const = default;
};

struct AdmissionCheckRule {
  std::string name;
  std::vector<std::string> onFlavors;

  bool operator==(const AdmissionCheckRule&) const = default;
};

struct AdmissionChecksStrategy {
  std::vector<AdmissionCheckRule> admissionChecks;

  bool operator==(const AdmissionChecksStrategy&) const = default;
};

struct FairSharing {
  Quantity weight = Quantity::whole(1);

  bool operator==(const FairSharing&) const = default;
};

struct AdmissionScope {
  AdmissionMode admissionMode = AdmissionMode::NoAdmissionFairSharing;

  bool operator==(const AdmissionScope&) const = default;
};

struct MigrationConstraints {
  std::string lastAcceptableFlavorName;

  bool operator==(const MigrationConstraints&) const = default;
};

struct Migration {
  MigrationMode mode = MigrationMode::TryPreferredFlavors;
  MigrationConstraints constraints;

  bool operator==(const Migration&) const = default;
};

struct ConcurrentAdmissionPolicy {
  Migration migration;

  bool operator==(const ConcurrentAdmissionPolicy&) const = default;
};

struct ClusterQueueSpec {
  std::vector<ResourceGroup> resourceGroups;
  std::string cohortName;
  QueueingStrategy queueingStrategy = QueueingStrategy::BestEffortFIFO;
  // Absent, it matches no namespace.
  std::optional<LabelSelector> namespaceSelector;
  FlavorFungibility flavorFungibility;
  Preemption preemption;
  AdmissionChecksStrategy admissionChecksStrategy;
  StopPolicy stopPolicy = StopPolicy::None;
  FairSharing fairSharing;
  AdmissionScope admissionScope;
  std::optional<ConcurrentAdmissionPolicy> concurrentAdmissionPolicy;

  bool operator==(const ClusterQueueSpec&) const = default;
};

struct ResourceUsage {
  std::string name;
  Quantity total;
  // A LocalQueue's status leaves it out.
  Quantity borrowed;

  bool operator==(const ResourceUsage&) const = default;
};

struct FlavorUsage {
  std::string name;
  std::vector<ResourceUsage> resources;

  bool operator==(const FlavorUsage&) const = default;
};

struct AdmissionFairSharingStatus {
  ResourceList consumedResources;
  Time lastUpdate;

  bool operator==(const AdmissionFairSharingStatus&) const = default;
};

struct FairSharingStatus {
  std::int64_t weightedShare = 0;
  // Only a LocalQueue has it.
  std::optional<AdmissionFairSharingStatus> admissionFairSharingStatus;

  bool operator==(const FairSharingStatus&) const = default;
};

struct ClusterQueueStatus {
  Conditions conditions;
  std::vector<FlavorUsage> flavorsReservation;
  std::vector<FlavorUsage> flavorsUsage;
  std::int32_t pendingWorkloads = 0;
  std::int32_t reservingWorkloads = 0;
  std::int32_t admittedWorkloads = 0;
  std::optional<FairSharingStatus> fairSharing;

  bool operator==(const ClusterQueueStatus&) const = default;
};

struct ClusterQueue {
  ObjectMeta metadata;
  ClusterQueueSpec spec;
  ClusterQueueStatus status;
  std::string problem;
};

struct CohortSpec {
  std::string parentName;
  std::vector<ResourceGroup> resourceGroups;
  FairSharing fairSharing;

  bool operator==(const CohortSpec&) const = default;
};

struct CohortStatus {
  std::optional<FairSharingStatus> fairSharing;

  bool operator==(const CohortStatus&) const = default;
};

struct Cohort {
  ObjectMeta metadata;
  CohortSpec spec;
  CohortStatus status;
  std::string problem;
};

struct LocalQueueSpec {
  std::string clusterQueue;
  StopPolicy stopPolicy = StopPolicy::None;
  FairSharing fairSharing;

  bool operator==(const LocalQueueSpec&) const = default;
};

struct LocalQueueStatus {
  Conditions conditions;
  std::vector<FlavorUsage> flavorsReservation;
  std::vector<FlavorUsage> flavorsUsage;
  std::int32_t pendingWorkloads = 0;
  std::int32_t reservingWorkloads = 0;
  std::int32_t admittedWorkloads = 0;
  std::optional<FairSharingStatus> fairSharing;

  bool operator==(const LocalQueueStatus&) const = default;
};

struct LocalQueue {
  ObjectMeta metadata;
  LocalQueueSpec spec;
  LocalQueueStatus status;
  std::string problem;
};

// What the muster.dev annotations of a ClusterQueue ask for. Each is off when absent.
struct QueueRules {
  std::optional<Duration> minRuntime;
  std::optional<Duration> defaultRunTime;
  std::optional<Duration> longestRunTime;
  // Never an empty list.
  std::optional<std::vector<std::string>> allowedPriorityClasses;
  bool backfill = false;

  // A Workload's own limit or else the default, and never more than the queue allows.
  std::optional<Duration> runTimeLimit(std::optional<std::int32_t> ownSeconds) const;
  bool operator==(const QueueRules&) const = default;
};

// An error names the annotation.
Result<QueueRules> readQueueRules(const ObjectMeta& metadata);

}  // namespace muster::api
