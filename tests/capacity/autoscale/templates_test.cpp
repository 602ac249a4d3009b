#include "base/patch.h"
#include "tests/capacity/autoscale/expect.h"

namespace muster::test::scaling {
namespace {

const std::string kDeclares = "capacity.cluster-autoscaler.kubernetes.io/";

void selectModel(ScalingBed& bed) {
  bed.patch("PodTemplate", "worker",
            json(R"({"template": {"spec": {"nodeSelector": {"model": "h100"}}}})"));
}

void labelModel(ScalingBed& bed, const std::string& node) {
  bed.patch("Node", node, json(R"({"metadata": {"labels": {"model": "h100"}}})"));
}

TEST(Templates, WaitForASelectedLabelThatComesAfterTheGpus) {
  for (const bool declared : {false, true}) {
    ScalingBed bed;
    bed.addGroup(groupObject("gpu", 1, 0, 10));
    if (declared) bed.patch("MachineSet", "gpu", annotated(kDeclares + "labels", "model=h100"));
    labelModel(bed, "gpu-1");
    selectModel(bed);
    bed.add(requestObject("train", 3));
    bed.run();
    bed.bootAll();
    bed.run(1min);
    EXPECT_EQ(bed.condition("train"), "False NodesAreStarting: 1 of 3 nodes ready");
    for (const char* node : {"gpu-2", "gpu-3"}) labelModel(bed, node);
    bed.run();
    EXPECT_THAT(bed.condition("train"), StartsWith("True"));
    EXPECT_EQ(bed.machinesMade, 3);
  }
}

TEST(Templates, WaitForNoLabelThatNobodySelects) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 1, 0, 10));
  labelModel(bed, "gpu-1");
  bed.add(requestObject("train", 2));
  bed.run();
  bed.bootAll();
  bed.run();
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
}

TEST(Templates, LeaveOutATaintThatOnlyOneNodeHas) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 2, 0, 10));
  bed.patch("Node", "gpu-2",
            json(R"({"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}})"));
  bed.add(requestObject("train", 2));
  bed.run();
  EXPECT_EQ(bed.replicas("gpu"), 3);
}

TEST(Templates, ThatTwoNewNodesContradictAreNotBoughtAgainForAWhile) {
  const struct {
    const char* annotation;
    const char* value;
    const char* podSpec;
    const char* complaint;
  } rows[] = {
      {"gpu-count", "2",
       R"({"containers": [{"resources": {"requests": {"nvidia.com/gpu": "2"}}}]})",
       "have 1 of the 2 nvidia.com/gpu"},
      {"labels", "model=h100", R"({"nodeSelector": {"model": "h100"}})",
       "lack the label model=h100"},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.annotation);
    ScalingBed bed(AutoscalerMode::Full);
    bed.add(groupObject("gpu", 0, 0, 10));
    bed.patch("MachineSet", "gpu", annotated(kDeclares + row.annotation, row.value));
    Json pod = podObject("hopeful");
    applyMergePatch(ensure(pod, "spec"), json(row.podSpec));
    bed.addPod(pod);
    for (int minute = 0; minute < 25; ++minute) {
      bed.run(1min);
      bed.bootAll();
    }
    EXPECT_EQ(bed.machinesMade, 2);
    EXPECT_THAT(bed.events, Contains(AllOf(StartsWith("MachineSet gpu WrongDeclaration"),
                                           HasSubstr(row.complaint))));
    bed.run(15min);
    EXPECT_GT(bed.machinesMade, 2);
  }
}

}  // namespace
}  // namespace muster::test::scaling
