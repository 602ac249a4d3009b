#include "capacity/autoscale/templates.h"

#include <fmt/core.h>

#include <algorithm>

#include "capacity/node_template.h"

namespace muster::capacity::autoscale {
namespace {

using LabelKeys = std::set<std::string_view>;

// Feature discovery can label a node after its GPUs have shown.
constexpr Duration kLabelWait = std::chrono::minutes(2);
// One node may be faulty. Without this limit, muster would buy for ever what does not exist.
constexpr std::size_t kNodesToDisprove = 2;
constexpr Duration kDisprovedFor = std::chrono::minutes(30);

void addSelectedKeys(const api::PodShape& pod, LabelKeys& keys) {
  for (const auto& label : pod.nodeSelector) keys.insert(label.first);
  if (!pod.requiredNodeAffinity) return;
  for (const api::NodeSelectorTerm& term : *pod.requiredNodeAffinity) {
    for (const Requirement& each : term.matchExpressions) keys.insert(each.key);
  }
}

// The node labels that requests and pending pods go by.
LabelKeys selectedKeys(const Snapshot& snapshot) {
  LabelKeys keys;
  for (const auto& each : snapshot.templates) addSelectedKeys(*each->view->shape, keys);
  for (const auto& pod : snapshot.inventory.pods) {
    if (pod->nodeName.empty() && !pod->terminal) addSelectedKeys(*pod->view->shape, keys);
  }
  return keys;
}

class TemplateStudy {
 public:
  TemplateStudy(Round& round, Group& group, const LabelKeys& selected)
      : round_(round),
        group_(group),
        selected_(selected),
        known_(round.memory.groups[group.object->metadata.uid]),
        declared_{group.object->capacity, group.object->nodeLabels, group.object->nodeTaints} {}

  void run() {
    noteDeclaration();
    findStarted();
    chooseSample();
    weighDeclaration();
    const bool disproved = known_.contradicting.size() >= kNodesToDisprove && known_.sample;
    if (disproved) {
      round_.warn(group_.subject(), "WrongDeclaration",
                  fmt::format("its new nodes {}, so muster plans with what they show: correct its "
                              "annotations or its template",
                              known_.contradiction));
    }
    const auto learned =
        templateFrom(disproved ? DeclaredNode{.taints = declared_.taints} : declared_);
    if (learned) {
      group_.templateNode = *learned;
    } else if (group_.members.empty()) {
      round_.warn(group_.subject(), "NoCapacity", "it cannot grow: " + learned.error().message);
    }
  }

 private:
  Result<std::shared_ptr<const api::Node>> templateFrom(const DeclaredNode& declared) const {
    return nodeTemplate(declared, known_.sample.get(), round_.policy.startupTaints);
  }

  void noteDeclaration() {
    if (known_.declared == declared_) return;
    if (known_.declared.capacity != declared_.capacity) known_.sample.reset();
    known_.declared = declared_;
    known_.declaredAt = wholeSeconds(round_.now);
    known_.contradicting.clear();
  }

  void findStarted() {
    const auto promised = templateFrom(declared_);
    const api::Node* expected = promised ? promised->get() : nullptr;
    auto before = std::exchange(known_.upSince, {});
    for (Member& member : group_.members) {
      const Time deadline = member.machine->metadata.creationTimestamp + group_.provisionTime;
      const bool up = member.node != nullptr &&
                      stillLacks(*member.node, expected, round_.policy.startupTaints).empty();
      if (up && round_.now < deadline) {
        known_.upSince.insert(*before.try_emplace(member.name(), round_.now).first);
      }
      member.started = up && !(lacksSelectedLabel(*member.node, expected) && awaitsLabels(member));
      if (!member.started) member.overdue = round_.reached(deadline);
    }
  }

  bool lacksSelectedLabel(const api::Node& node, const api::Node* expected) const {
    return expected != nullptr &&
           std::ranges::any_of(expected->metadata.labels, [&](const auto& label) {
             return selected_.contains(label.first) && !node.metadata.labels.contains(label.first);
           });
  }

  bool awaitsLabels(const Member& member) {
    const auto up = known_.upSince.find(member.name());
    return up != known_.upSince.end() && !round_.reached(up->second + kLabelWait);
  }

  // The newest, of those to which nobody has added a taint.
  void chooseSample() {
    const api::Node* best = nullptr;
    for (const Member& member : group_.members) {
      if (!member.started || member.node->unschedulable || member.removal) continue;
      if (best == nullptr || member.node->taints.size() < best->taints.size()) best = member.node;
    }
    if (best != nullptr) known_.sample = std::make_shared<const api::Node>(*best);
  }

  // Empty if it has the declared GPUs and labels, and absent while that is too early to say.
  std::optional<std::string> contradictionIn(const Member& member) {
    const api::Node& node = *member.node;
    for (const auto& [name, amount] : declared_.capacity) {
      const auto found = node.capacity.find(name);
      if (!isGpu(name) || found == node.capacity.end() || found->second.sign() <= 0) continue;
      if (found->second < amount) {
        return fmt::format("have {} of the {} {} that it declares", found->second.text(),
                           amount.text(), name);
      }
    }
    for (const auto& [key, value] : declared_.labels) {
      if (lookup(node.metadata.labels, key) == value) continue;
      if (awaitsLabels(member)) return std::nullopt;
      return fmt::format("lack the label {}={} that it declares", key, value);
    }
    return "";
  }

  void weighDeclaration() {
    if (!known_.contradicting.empty() && round_.reached(known_.contradictedAt + kDisprovedFor)) {
      known_.contradicting.clear();
    }
    for (const Member& member : group_.members) {
      // An older machine was made to another declaration.
      if (!member.started || member.machine->metadata.creationTimestamp < known_.declaredAt)
        continue;
      std::optional<std::string> contradiction = contradictionIn(member);
      if (!contradiction) continue;
      if (contradiction->empty()) return known_.contradicting.clear();
      if (!known_.contradicting.insert(member.name()).second) continue;
      known_.contradiction = *std::move(contradiction);
      known_.contradictedAt = round_.now;
    }
  }

  Round& round_;
  Group& group_;
  const LabelKeys& selected_;
  Memory::OfGroup& known_;
  DeclaredNode declared_;
};

}  // namespace

void learnTemplates(Round& round) {
  const LabelKeys selected = selectedKeys(round.snapshot);
  std::set<Uid> managed;
  for (Group& group : round.groups) {
    if (!group.managed) continue;
    managed.insert(group.object->metadata.uid);
    TemplateStudy(round, group, selected).run();
  }
  std::erase_if(round.memory.groups,
                [&](const auto& known) { return !managed.contains(known.first); });
}

}  // namespace muster::capacity::autoscale
