#include "gpu/series.h"

#include <fmt/core.h>

#include <span>

namespace muster::gpu {
namespace {

std::string firstLabel(const StringMap& labels, std::span<const char* const> names) {
  for (const char* name : names) {
    if (const std::string_view value = lookup(labels, name); !value.empty())
      return std::string(value);
  }
  return {};
}

bool isExporterPod(std::string_view pod, const StringMap& labels) {
  // A ServiceMonitor adds the exporter's Service, after which its pods are named.
  const std::string service = fmt::format("{}-", lookup(labels, "service"));
  return pod.find("dcgm-exporter") != std::string_view::npos ||
         pod.find("metrics-exporter") != std::string_view::npos ||
         pod == lookup(labels, "Hostname") || pod == lookup(labels, "hostname") ||
         (service.find("exporter") != std::string::npos && pod.starts_with(service));
}

}  // namespace

std::string Device::text() const {
  return fmt::format("{}GPU {}{}{}", slice.empty() ? "" : "slice " + slice + " of ",
                     index.empty() ? card : index, host.empty() ? "" : " of ", host);
}

Device deviceOf(const StringMap& labels) {
  Device device{.card = firstLabel(labels, std::array{"UUID", "serial_number", "gpu_uuid"}),
                .slice = firstLabel(labels, std::array{"GPU_I_ID", "gpu_partition_id"}),
                .host = firstLabel(labels, kHostLabels),
                .index = firstLabel(labels, std::array{"gpu", "gpu_id"}),
                .model = firstLabel(labels, std::array{"modelName", "card_model"})};
  if (device.slice == "NA") device.slice.clear();
  if (device.card.empty()) {
    device.card = fmt::format(
        "{}/{}", device.host.empty() ? lookup(labels, "instance") : device.host, device.index);
  }
  return device;
}

Key podOf(const StringMap& labels) {
  for (const PodLabels& names : kPodLabels) {
    const std::string_view pod = lookup(labels, names.pod);
    if (pod.empty()) continue;
    if (&names == &kPodLabels.back() && isExporterPod(pod, labels)) return {};
    // A scrape that adds `pod` and no `namespace` renames only the former.
    const std::string ns = firstLabel(labels, std::array{names.ns, kPodLabels.back().ns});
    return ns.empty() ? Key() : Key{ns, std::string(pod)};
  }
  return {};
}

}  // namespace muster::gpu
