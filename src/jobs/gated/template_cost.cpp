#include "jobs/gated/template_cost.h"

#include <fmt/format.h>

#include "base/encoding.h"

namespace muster::jobs::gated {

std::string costOf(const api::PodShape& shape) {
  std::string text;
  const auto add = [&text](std::string_view part, const api::ResourceRequirements& resources) {
    text += part;
    for (const auto& [name, amount] : impliedRequests(resources)) {
      text += fmt::format(" {}={}", name, amount.milliValue());
    }
    text += '\n';
  };
  for (const api::ContainerShape& each : shape.containers) add("container", each.resources);
  for (const api::ContainerShape& each : shape.initContainers) {
    add(each.sidecar ? "sidecar" : "init", each.resources);
  }
  add("pod", shape.resources);
  return sha256Hex(text).substr(0, 32);
}

ResourceList impliedRequests(const api::ResourceRequirements& resources) {
  ResourceList asked = resources.requests;
  asked.insert(resources.limits.begin(), resources.limits.end());
  return asked;
}

}  // namespace muster::jobs::gated
