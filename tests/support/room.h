#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>

#include "api/node.h"
#include "api/pod_view.h"
#include "base/names.h"
#include "base/patch.h"
#include "base/yaml.h"

// Nodes and pods from short strings. A list is "cpu=2,gpu=1", where gpu is nvidia.com/gpu, and
// `more` is the inside of a YAML mapping that is merged over the object.
namespace muster::test {

inline Json flow(std::string_view entries) {
  const auto documents = parseYaml(fmt::format("{{{}}}", entries));
  if (documents) return documents->front().value;
  ADD_FAILURE() << documents.error().message << " in " << entries;
  return nullptr;
}

inline Json merged(Json object, std::string_view more) {
  if (!more.empty()) applyMergePatch(object, flow(more));
  return object;
}

inline JsonObject pairs(std::string_view list) {
  JsonObject object;
  for (const std::string_view entry : splitList(list)) {
    const std::string_view key = entry.substr(0, entry.find('='));
    object[key == "gpu" ? "nvidia.com/gpu" : key] = entry.substr(key.size() + 1);
  }
  return object;
}

inline ResourceList amounts(std::string_view list) {
  ResourceList resources;
  for (const auto& entry : pairs(list)) {
    resources[std::string(entry.key())] = *Quantity::fromJson(entry.value());
  }
  return resources;
}

// Ready, with room for 110 pods and 64Gi unless the list says otherwise.
inline std::shared_ptr<const api::Node> readyNode(const std::string& name,
                                                  std::string_view resources,
                                                  std::string_view labels = "",
                                                  std::string_view more = "") {
  Json node;
  ensure(node, "metadata", "name") = name;
  ensure(node, "metadata", "labels") = pairs(labels);
  ensure(node, "metadata", "labels", api::kHostnameLabel) = name;
  for (const char* field : {"capacity", "allocatable"}) {
    ensure(node, "status", field) = pairs(fmt::format("pods=110,memory=64Gi,{}", resources));
  }
  ensure(node, "status", "conditions") =
      JsonArray{JsonObject{{"type", "Ready"}, {"status", "True"}}};
  return std::make_shared<api::Node>(api::readNode(merged(std::move(node), more)));
}

// `spec` is merged over the pod's spec.
inline Json podJson(std::string_view requests, std::string_view labels, std::string_view spec) {
  Json container;
  ensure(container, "resources", "requests") = pairs(requests);
  Json pod;
  ensure(pod, "metadata", "labels") = pairs(labels);
  ensure(pod, "spec") = merged(JsonObject{{"containers", JsonArray(1, container)}}, spec);
  return pod;
}

inline api::PodViewPtr podView(std::string_view requests, std::string_view labels = "",
                               std::string_view spec = "", const std::string& ns = "team") {
  return api::readPodView(podJson(requests, labels, spec), ns);
}

// The spec of a required term. `kind` is podAffinity or podAntiAffinity.
inline std::string podTerm(std::string_view kind, std::string_view app, std::string_view key,
                           std::string_view more = "") {
  return fmt::format(
      "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: "
      "[{{labelSelector: {{matchLabels: {{app: {}}}}}, topologyKey: {}, {}}}]}}}}",
      kind, app, key, more);
}

// The spec of a hard spread of the pods with the label app=a.
inline std::string spreadOver(std::string_view key, int maxSkew = 1, std::string_view more = "") {
  return fmt::format(
      "topologySpreadConstraints: [{{topologyKey: {}, maxSkew: {}, whenUnsatisfiable: "
      "DoNotSchedule, labelSelector: {{matchLabels: {{app: a}}}}, {}}}]",
      key, maxSkew, more);
}

}  // namespace muster::test
