#include <gmock/gmock.h>

#include <cmath>

#include "controllers/metrics/gauges.h"

namespace muster::controllers {
namespace {

std::vector<api::ResourceGroup> gpuQuota(int nominal, std::optional<int> lends = {}) {
  api::ResourceQuota quota{"gpu", Quantity::whole(nominal)};
  if (lends) quota.lendingLimit = Quantity::whole(*lends);
  return {{{"gpu"}, {{"a100", {quota}}}}};
}

struct QueueGaugesTest : testing::Test {
  void addCohort(const char* name, const char* parent, std::vector<api::ResourceGroup> quota = {}) {
    snapshot.cohorts[name].object =
        std::make_shared<api::Cohort>(api::Cohort{{.key = {"", name}}, {parent, std::move(quota)}});
  }
  api::ClusterQueueStatus& addQueue(const char* name, const char* cohort,
                                    std::vector<api::ResourceGroup> quota, int held) {
    const api::ClusterQueue queue{{.key = {"", name}}, {std::move(quota), cohort}};
    snapshot.clusterQueues.push_back(
        {std::make_shared<api::ClusterQueue>(queue),
         {.flavorsReservation = {{"a100", {{"gpu", Quantity::whole(held)}}}}}});
    return snapshot.clusterQueues.back().status;
  }
  // The values of one metric, by their first label.
  std::map<std::string, double> values(const std::string& name) const {
    Gauges gauges;
    addQueueGauges(snapshot, gauges);
    std::vector<prometheus::MetricFamily> families;
    gauges.moveInto(families);
    std::map<std::string, double> found;
    for (const prometheus::MetricFamily& family : families) {
      if (family.name != name) continue;
      for (const auto& series : family.metric)
        found[series.label.front().value] = series.gauge.value;
    }
    return found;
  }

  using Values = std::map<std::string, double>;
  MetricsSnapshot snapshot{.cohortMetrics = true};
};

TEST_F(QueueGaugesTest, ASubtreeHasItsOwnQuotaAndWhatItsChildrenLend) {
  addCohort("org", "", gpuQuota(100));
  addCohort("lab", "org", gpuQuota(10, 12));
  addQueue("a", "lab", gpuQuota(4), 3);
  addQueue("b", "lab", gpuQuota(8, 2), 1);
  addQueue("c", "org", gpuQuota(1), 5);
  // lab: 10 + 4 + 2. org: 100 + 12 + 1.
  EXPECT_EQ(values("kueue_cohort_subtree_quota"), (Values{{"lab", 16}, {"org", 113}}));
  EXPECT_EQ(values("kueue_cohort_subtree_resource_reservations"), (Values{{"lab", 4}, {"org", 9}}));
  snapshot.cohortMetrics = false;
  EXPECT_EQ(values("kueue_cohort_subtree_quota"), Values());
}

TEST_F(QueueGaugesTest, CohortsInACycleHaveNoTotalsAndHideNoQueue) {
  addCohort("x", "y");
  addCohort("y", "x");
  addQueue("a", "x", gpuQuota(4), 0);
  EXPECT_EQ(values("kueue_cohort_subtree_quota"), Values());
  EXPECT_EQ(values("kueue_cluster_queue_info"), (Values{{"a", 1}}));
}

TEST_F(QueueGaugesTest, QuotaGaugesAreOptInAndAnEndlessShareIsNotANumber) {
  addQueue("a", "", gpuQuota(4), 0).fairSharing = {std::numeric_limits<std::int64_t>::max()};
  EXPECT_TRUE(std::isnan(values("kueue_cluster_queue_weighted_share").at("")));
  EXPECT_EQ(values("kueue_cluster_queue_nominal_quota"), Values());
  snapshot.queueResources = true;
  EXPECT_EQ(values("kueue_cluster_queue_nominal_quota"), (Values{{"", 4}}));
  EXPECT_TRUE(std::isinf(values("kueue_cluster_queue_lending_limit").at("")));
}

TEST_F(QueueGaugesTest, ACoveredResourceThatNobodyWaitsForIsZeroAndNotAbsent) {
  addQueue("a", "", gpuQuota(4), 0);
  EXPECT_EQ(values("kueue_cluster_queue_resource_pending"), (Values{{"a", 0}}));
}

}  // namespace
}  // namespace muster::controllers
