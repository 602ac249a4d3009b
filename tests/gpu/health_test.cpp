#include "gpu/health.h"

#include <gtest/gtest.h>

#include "gpu/attribution.h"

namespace muster::gpu {
namespace {

promql::Sample xidSample(const char* tag, double xid) {
  promql::Sample sample;
  sample.labels[kTagLabel] = tag;
  sample.labels["UUID"] = "a";
  sample.value = xid;
  return sample;
}

TEST(NodeHealth, AnOldXidCountsAgainOnceTheGaugeHasComeBackToIt) {
  const api::GpuHealthSettings settings;
  std::vector<promql::Sample> samples;
  for (const char* tag : {"xidBefore", "xidNow", "xidPeak"}) samples.push_back(xidSample(tag, 79));
  EXPECT_TRUE(healthOf(samples, settings).faults.empty());

  samples.push_back(xidSample("xidChanged", 31));
  EXPECT_TRUE(healthOf(samples, settings).faults.empty());

  samples.back().value = 79;
  const Health health = healthOf(samples, settings);
  ASSERT_EQ(health.faults.size(), 1U);
  EXPECT_EQ(health.faults.front().reason, "XidError");
}

}  // namespace
}  // namespace muster::gpu
