#include <fmt/core.h>

#include "api/budget.h"
#include "api/validation/checker.h"

namespace muster::api::validation {
namespace {

struct QuotaOwner {
  // Why it may set no limit. Null if it has a parent to borrow from.
  const char* withoutParent = nullptr;
  // A Cohort also lends what its members lend, which can exceed its own quota.
  bool lendsOnlyItsOwn = false;
};

void checkQuota(const ResourceQuota& quota, const QuotaOwner& owner, const Place& place) {
  place.member("nominalQuota").require(quota.nominalQuota.sign() >= 0, "must not be negative");
  for (const auto& [name, limit] :
       {std::pair("borrowingLimit", quota.borrowingLimit), {"lendingLimit", quota.lendingLimit}}) {
    if (!limit) continue;
    place.member(name).require(limit->sign() >= 0, "must not be negative");
    if (owner.withoutParent != nullptr) place.member(name).refuse(owner.withoutParent);
  }
  if (owner.lendsOnlyItsOwn && quota.lendingLimit && *quota.lendingLimit > quota.nominalQuota) {
    place.member("lendingLimit")
        .refuse("must not exceed the nominalQuota of " + quota.nominalQuota.text());
  }
}

void checkFlavorQuotas(const FlavorQuotas& flavor, const std::vector<std::string>& covered,
                       const QuotaOwner& owner, const Place& place) {
  const Place resources = place.member("resources");
  if (flavor.resources.size() != covered.size()) {
    resources.refuse(
        fmt::format("must have one entry for each of the {} coveredResources", covered.size()));
    return;
  }
  for (std::size_t i = 0; i < covered.size(); ++i) {
    if (flavor.resources[i].name != covered[i]) {
      resources.item(i).member("name").refuse(
          fmt::format("must be {}, to follow the order of coveredResources", covered[i]));
    }
    checkQuota(flavor.resources[i], owner, resources.item(i));
  }
}

// Returns the names of the flavors.
Distinct checkGroups(const std::vector<ResourceGroup>& groups, const QuotaOwner& owner,
                     const Place& spec) {
  const Place list = spec.member("resourceGroups");
  Distinct resources;
  Distinct flavors;
  checkEach(groups, list, [&](const ResourceGroup& group, const Place& place) {
    checkEach(group.coveredResources, place.member("coveredResources"),
              [&](const std::string& name, const Place& item) {
                checkQualifiedName(name, item);
                resources.add(name, item);
              });
    checkEach(group.flavors, place.member("flavors"),
              [&](const FlavorQuotas& flavor, const Place& item) {
                flavors.add(flavor.name, item.member("name"));
                checkFlavorQuotas(flavor, group.coveredResources, owner, item);
              });
    place.require(group.flavors.size() * group.coveredResources.size() <= 512,
                  "must have at most 512 pairs of flavor and resource");
  });
  list.require(flavors.size() <= 256, "must have at most 256 flavors in all");
  list.require(resources.size() <= 256, "must cover at most 256 resources in all");
  return flavors;
}

void checkWeight(const FairSharing& sharing, const Place& spec) {
  // A quantity rounds anything smaller up to 1n.
  const bool tiny = sharing.weight.sign() > 0 && sharing.weight.approximate() < 1.5e-9;
  spec.member("fairSharing.weight")
      .require(sharing.weight.sign() >= 0 && !tiny, "must be 0, or above 1e-9");
}

void checkPolicies(const ClusterQueueSpec& queue, const Place& spec) {
  spec.member("preemption.borrowWithinCohort.policy")
      .require(queue.preemption.borrowWithinCohort.policy == PreemptionPolicy::Never ||
                   queue.preemption.reclaimWithinCohort != PreemptionPolicy::Never,
               "must be Never while reclaimWithinCohort is Never");
  const FlavorFungibility& search = queue.flavorFungibility;
  spec.member("flavorFungibility.preference")
      .require(!search.preference || (search.whenCanBorrow == FungibilityPolicy::TryNextFlavor &&
                                      search.whenCanPreempt == FungibilityPolicy::TryNextFlavor),
               "needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor");
}

void checkCheckRules(const AdmissionChecksStrategy& strategy, const Distinct& flavors,
                     const Place& spec) {
  Distinct checks;
  checkEach(strategy.admissionChecks, spec.member("admissionChecksStrategy.admissionChecks"),
            [&](const AdmissionCheckRule& rule, const Place& place) {
              checks.add(rule.name, place.member("name"));
              checkEach(rule.onFlavors, place.member("onFlavors"),
                        [&](const std::string& flavor, const Place& item) {
                          item.require(flavors.has(flavor),
                                       flavor + " is not a flavor in spec.resourceGroups");
                        });
            });
}

}  // namespace

void check(const ClusterQueue& queue, const Place& root) {
  const Place spec = root.member("spec");
  const QuotaOwner owner{
      queue.spec.cohortName.empty() ? "cannot be set unless the queue is in a cohort" : nullptr,
      true};
  const Distinct flavors = checkGroups(queue.spec.resourceGroups, owner, spec);
  checkCheckRules(queue.spec.admissionChecksStrategy, flavors, spec);
  if (queue.spec.namespaceSelector) {
    checkSelector(*queue.spec.namespaceSelector, spec.member("namespaceSelector"));
  }
  checkPolicies(queue.spec, spec);
  checkWeight(queue.spec.fairSharing, spec);
  if (const auto rules = readQueueRules(queue.metadata); !rules) root.refuse(rules.error().message);
  if (const auto budgets = readBudgets(queue.metadata); !budgets)
    root.refuse(budgets.error().message);
  if (const auto policy = readReclaimPolicy(queue.metadata); !policy) {
    root.refuse(policy.error().message);
  }
}

void checkChange(const ClusterQueue& queue, const ClusterQueue& old, const Place& root) {
  root.member("spec.concurrentAdmissionPolicy")
      .require(queue.spec.concurrentAdmissionPolicy == old.spec.concurrentAdmissionPolicy,
               kImmutable);
}

void check(const Cohort& cohort, const Place& root) {
  const Place spec = root.member("spec");
  const QuotaOwner owner{
      cohort.spec.parentName.empty() ? "cannot be set unless the cohort has a parent" : nullptr};
  checkGroups(cohort.spec.resourceGroups, owner, spec);
  checkWeight(cohort.spec.fairSharing, spec);
}

void check(const LocalQueue& queue, const Place& root) {
  checkWeight(queue.spec.fairSharing, root.member("spec"));
}

void checkChange(const LocalQueue& queue, const LocalQueue& old, const Place& root) {
  root.member("spec.clusterQueue")
      .require(old.spec.clusterQueue.empty() || queue.spec.clusterQueue == old.spec.clusterQueue,
               kImmutable);
}

}  // namespace muster::api::validation
