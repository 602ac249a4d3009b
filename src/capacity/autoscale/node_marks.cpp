#include "capacity/autoscale/node_marks.h"

#include "capacity/node_template.h"

namespace muster::capacity::autoscale {
namespace {

void steer(const Round& round, const api::Node& node, const StringMap& wanted, Json& patch) {
  for (const auto& [key, value] : wanted) {
    if (lookup(node.metadata.labels, key) != value)
      ensure(patch, "metadata", "labels", key) = value;
  }
  for (const auto& label : node.metadata.labels) {
    const std::string& key = label.first;
    if (!key.starts_with(kBookingLabelPrefix) || wanted.contains(key)) continue;
    if (!round.labelsInUse.contains(key)) ensure(patch, "metadata", "labels", key) = nullptr;
  }
}

void shield(const api::Node& node, bool wanted, Json& patch) {
  const StringMap& annotations = node.metadata.annotations;
  const std::string_view present = lookup(annotations, kShieldAnnotation);
  const auto set = [&patch](const char* key, Json value) {
    ensure(patch, "metadata", "annotations", key) = std::move(value);
  };
  if (wanted && present != "true") {
    set(kShieldAnnotation, Json("true"));
    set(kOwnShieldAnnotation, Json(present));
  } else if (!wanted && annotations.contains(kOwnShieldAnnotation)) {
    const std::string_view replaced = lookup(annotations, kOwnShieldAnnotation);
    if (present == "true") set(kShieldAnnotation, replaced.empty() ? Json() : Json(replaced));
    set(kOwnShieldAnnotation, Json());
  }
}

}  // namespace

void writeNodes(Round& round) {
  const StringMap none;
  for (const auto& node : round.snapshot.inventory.nodes) {
    const std::string& name = node->metadata.key.name;
    NodeChange change;
    if (auto begun = round.nodeChanges.extract(name)) change = std::move(begun.mapped());
    const auto booked = round.booked.find(name);
    const bool isBooked = booked != round.booked.end();
    steer(round, *node, isBooked ? booked->second : none, change.patch);
    shield(*node, isBooked, change.patch);
    if (change.patch.is_null()) continue;
    round.actions.writes.push_back({subjectOf(api::kNodes, node->metadata), Write::Verb::Patch,
                                    std::move(change.patch), std::move(change.events)});
  }
}

}  // namespace muster::capacity::autoscale
