#include "gpu/attribution.h"

#include <gtest/gtest.h>

#include <sstream>

namespace muster::gpu {
namespace {

// `labels` is "a=b c=d".
promql::Sample series(const std::string& name, const std::string& labels, double value) {
  promql::Sample sample{{{promql::kNameLabel, name}}, value};
  std::istringstream words(labels);
  for (std::string word; words >> word;) {
    sample.labels[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  return sample;
}

// Over the named pod, or over all.
std::optional<double> valueFor(const char* metric, const std::vector<promql::Sample>& samples,
                               std::string_view pod = {}) {
  std::vector<Reading> readings = readingsOf(metric, samples);
  std::erase_if(readings,
                [&](const Reading& each) { return !pod.empty() && each.pod.name != pod; });
  return combine(metric, readings);
}

constexpr const char* kUtil = "DCGM_FI_DEV_GPU_UTIL";
constexpr const char* kUsed = "DCGM_FI_DEV_FB_USED";

TEST(Attribution, FindsThePodUnderEverySpellingAndNeverTheExporter) {
  const std::pair<const char*, Key> cases[] = {
      {"namespace=a pod=p", {"a", "p"}},
      {"namespace=ops pod=x exported_namespace=a exported_pod=p", {"a", "p"}},
      {"namespace=a pod=x exported_pod=p", {"a", "p"}},
      {"namespace=ops pod=x pod_namespace=a pod_name=p", {"a", "p"}},
      {"namespace=ops pod=nvidia-dcgm-exporter-x7", {}},
      {"namespace=ops pod=agent-x7 Hostname=agent-x7", {}},
      {"namespace=ops pod=gpu-exporter-x7 service=gpu-exporter", {}},
      {"gpu=0", {}}};
  for (const auto& [labels, pod] : cases)
    EXPECT_EQ(podOf(series(kUtil, labels, 0).labels), pod) << labels;
}

TEST(Attribution, AveragesUtilisationAndAddsMemoryCountingEachDeviceOnce) {
  std::vector<promql::Sample> samples;
  for (const char* name : {kUtil, kUsed, "DCGM_FI_DEV_GPU_TEMP"}) {
    samples.push_back(series(name, "UUID=a namespace=n pod=p job=one", 80));
    samples.push_back(series(name, "UUID=a namespace=n pod=p job=two", 80));
    samples.push_back(series(name, "UUID=b namespace=n pod=p", 40));
  }
  EXPECT_EQ(valueFor(kUtil, samples), 60);
  EXPECT_EQ(valueFor(kUsed, samples), 120);
  EXPECT_EQ(valueFor("DCGM_FI_DEV_GPU_TEMP", samples), 80);
  EXPECT_EQ(valueFor(kPowerWatts, samples), std::nullopt);
}

TEST(Attribution, SlicesHaveTheirOwnActivityButShareTheirCardsPower) {
  const std::vector samples{
      series(kUtil, "UUID=a GPU_I_ID=1 namespace=n pod=p", 0),
      series(kUtil, "UUID=a GPU_I_ID=2 namespace=n pod=q", 0),
      series("DCGM_FI_PROF_GR_ENGINE_ACTIVE", "UUID=a GPU_I_ID=1 namespace=n pod=p", 0.5),
      series("DCGM_FI_DEV_POWER_USAGE", "UUID=a GPU_I_ID=1 namespace=n pod=p", 300),
      series("DCGM_FI_DEV_POWER_USAGE", "UUID=a GPU_I_ID=2 namespace=n pod=q", 300)};
  EXPECT_EQ(valueFor(kUtil, samples, "p"), 50);
  EXPECT_EQ(valueFor(kUtil, samples, "q"), std::nullopt);
  EXPECT_EQ(valueFor(kPowerWatts, samples), 300);
}

TEST(Attribution, ASharedDeviceIsEitherCopiedOrDivided) {
  std::vector samples{series(kUsed, "UUID=a vgpu=0 namespace=n pod=p", 10),
                      series(kUsed, "UUID=a vgpu=1 namespace=n pod=q", 10),
                      series("DCGM_FI_DEV_FB_FREE", "UUID=a vgpu=0 namespace=n pod=p", 30)};
  EXPECT_EQ(valueFor(kUsed, samples), 10);
  EXPECT_EQ(valueFor(kMemoryUtilization, samples, "p"), 25);
  EXPECT_TRUE(readingsOf(kUsed, samples).front().shared);

  samples.push_back(series(kUsed, "UUID=a", 20));
  const std::vector<Reading> readings = readingsOf(kUsed, samples);
  EXPECT_EQ(combine(kUsed, std::span(readings).subspan(1)), 20);
  EXPECT_EQ(combine(kUsed, readings), 20);
  EXPECT_EQ(valueFor(kMemoryUtilization, samples, "p"), 20);
}

TEST(Attribution, ReadsAmdUnderAnyPrefixAndItsLaterPartitionsByTheirDies) {
  const std::string first = "serial_number=s gpu_id=0 gpu_partition_id=0 namespace=n pod=p";
  const std::string second = "serial_number=s gpu_id=1 gpu_partition_id=1 namespace=n pod=q";
  const std::vector samples{series("amd_gpu_gfx_activity", first, 70),
                            series("amd_gpu_gfx_activity", second, 0),
                            series("amd_gpu_gfx_busy_instantaneous", second + " xcc_index=0", 20),
                            series("amd_gpu_gfx_busy_instantaneous", second + " xcc_index=1", 40),
                            series("gpu_used_vram", first, 48),
                            series("gpu_total_vram", first, 192)};
  EXPECT_EQ(valueFor(kUtilization, samples, "p"), 70);
  EXPECT_EQ(valueFor(kUtilization, samples, "q"), 30);
  EXPECT_EQ(valueFor(kMemoryUtilization, samples), 25);
}

}  // namespace
}  // namespace muster::gpu
