#include "gpu/accelerators.h"

#include <gtest/gtest.h>

namespace muster::gpu {
namespace {

TEST(Accelerators, KnowsTheDevicesOfEveryMaker) {
  for (const char* name :
       {"nvidia.com/gpu", "nvidia.com/mig-1g.5gb", "nvidia.com/mig-1g.10gb.me",
        "nvidia.com/gpu.shared", "nvidia.com/a100", "amd.com/gpu", "amd.com/cpx_nps4",
        "gpu.intel.com/i915", "gpu.intel.com/xe", "habana.ai/gaudi", "huawei.com/Ascend910",
        "google.com/tpu", "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "gpu.nvidia.com",
        "mig.nvidia.com", "gpu.amd.com", "deviceclass.resource.kubernetes.io/gpu.nvidia.com"}) {
    EXPECT_TRUE(Accelerators().matches(name)) << name;
  }
}

TEST(Accelerators, LeavesOutWhatCountsNoAccelerator) {
  for (const char* name :
       {"cpu", "memory", "", "nvidia.com/gpumem", "nvidia.com/gpumem-percentage",
        "nvidia.com/gpucores", "nvidia.com/hostdev", "nvidia.com/mlnxnics",
        "gpu.intel.com/millicores", "huawei.com/Ascend910B-memory", "rdma/hca"}) {
    EXPECT_FALSE(Accelerators().matches(name)) << name;
  }
}

TEST(Accelerators, PatternsReplaceTheDefaultsUnlessTheyNameThem) {
  EXPECT_TRUE(Accelerators({"example.com/*"}).matches("example.com/fpga"));
  EXPECT_FALSE(Accelerators({"example.com/*"}).matches("nvidia.com/gpu"));
  const Accelerators mixed({"default", "example.com/fpga", "!nvidia.com/mig-*"});
  EXPECT_TRUE(mixed.matches("nvidia.com/gpu"));
  EXPECT_TRUE(mixed.matches("example.com/fpga"));
  EXPECT_FALSE(mixed.matches("nvidia.com/mig-1g.5gb"));
}

}  // namespace
}  // namespace muster::gpu
