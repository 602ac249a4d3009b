#include <gmock/gmock.h>

#include "gpu/attribution.h"
#include "insight/audit/activity_query.h"

namespace muster::insight {
namespace {

// An answer to activityQuery() about one GPU of each of some nodes, whose pod has the node's name.
class Fleet : public testing::Test {
 protected:
  void report(const std::string& node, const std::string& tag, double value,
              StringMap labels = {}) {
    labels.insert({{gpu::kTagLabel, tag},
                   {"UUID", node},
                   {"Hostname", node},
                   {"namespace", "gpu-operator"},
                   {"pod", "dcgm-exporter-0"},
                   {"exported_namespace", "team"},
                   {"exported_pod", node}});
    answer.push_back({labels, value});
  }

  void quiet(const std::string& node, double watts = 60, const StringMap& labels = {}) {
    report(node, "DCGM_FI_PROF_GR_ENGINE_ACTIVE", 0, labels);
    report(node, "watched", 4, labels);
    report(node, "DCGM_FI_DEV_POWER_USAGE", watts, labels);
  }

  Use::Kind use(const std::string& node) {
    const Activity activity = activityOf(answer, warnings, std::chrono::minutes(30));
    return useOf(activity.byPod.at({"team", node}).at(0), activity, {}).kind;
  }

  std::vector<promql::Sample> answer;
  std::vector<std::string> warnings;
};

// NVIDIA/dcgm-exporter#662
TEST_F(Fleet, AMigSliceThatReadsZeroUnderFullPowerIsNotIdle) {
  quiet("loaded", 390, {{"GPU_I_ID", "1"}});
  quiet("unused", 60, {{"GPU_I_ID", "1"}});
  EXPECT_EQ(use("loaded"), Use::Kind::Unknown);
  EXPECT_EQ(use("unused"), Use::Kind::Idle);
}

TEST_F(Fleet, AnyOneSignalMakesAGpuBusy) {
  quiet("decoder");
  report("decoder", "active6", 40);
  EXPECT_EQ(use("decoder"), Use::Kind::Busy);
}

TEST_F(Fleet, ADropOfEveryGpuToZeroIsNotBelieved) {
  for (const char* node : {"a", "b"}) {
    quiet(node);
    report(node, "earlier", 90);
  }
  EXPECT_EQ(use("a"), Use::Kind::Unknown);
  report("c", "DCGM_FI_DEV_GPU_UTIL", 90);
  EXPECT_EQ(use("a"), Use::Kind::Idle);
  warnings = {"one store is down"};
  EXPECT_EQ(use("a"), Use::Kind::Unknown);
}

TEST_F(Fleet, ZeroEverywhereNeedsPowerToConfirmIt) {
  report("a", "DCGM_FI_DEV_GPU_UTIL", 0);
  report("a", "watched", 4);
  EXPECT_EQ(use("a"), Use::Kind::Unknown);
  report("a", "DCGM_FI_DEV_POWER_USAGE", 60);
  EXPECT_EQ(use("a"), Use::Kind::Idle);
}

}  // namespace
}  // namespace muster::insight
