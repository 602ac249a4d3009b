#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "capacity/autoscale/records.h"
#include "capacity/autoscale/step.h"
#include "capacity/board.h"

// What the stages of one step share. Only this folder includes it.
namespace muster::capacity::autoscale {

// A Machine that its group's replicas count.
struct Member {
  const api::Machine* machine = nullptr;
  const api::Node* node = nullptr;
  bool started = false;
  // It has had its provision time.
  bool overdue = false;
  // Why it is to go, if it is. `mark` and `removal` say how far that has come.
  std::optional<Motive> leaving;
  std::optional<Motive> mark;
  std::optional<Removal> removal;
  // What a drain that begins now may evict.
  Shared<api::ClusterPod> evict;
  // This step takes it out of the replicas.
  bool dropped = false;

  const std::string& name() const { return machine->metadata.key.name; }
  bool expected() const { return node == nullptr && !overdue && !machine->failure && !leaving; }
};

// A group of either machine API.
struct Group {
  const api::MachineGroup* object = nullptr;
  std::string name;
  // It has bounds, and nothing is wrong with them.
  bool managed = false;
  bool rollingOut = false;
  int minSize = 0;
  int maxSize = 0;
  Duration provisionTime{};
  std::shared_ptr<const api::Node> templateNode;
  // The newest first.
  std::vector<Member> members;
  // Machines that the replicas no longer count.
  std::vector<Member> departing;
  // Replicas for which no Machine has come in time.
  int missing = 0;

  // What the group's write will hold.
  int replicas = 0;
  Purchases purchases;
  std::vector<api::Event> events;

  Subject subject() const { return {object->apiGroup, object->kind, &object->metadata}; }
  int countLeaving(std::optional<Motive> motive = {}) const;
  // How many more members may begin to leave.
  int removable() const;
};

struct NodeChange {
  Json patch;
  std::vector<api::Event> events;
};

struct Round {
  const Snapshot& snapshot;
  Memory& memory;
  const Time now;
  api::ScalingPolicy policy;
  Actions actions;
  std::vector<Group> groups;
  // The steering labels that each booked node needs.
  std::map<std::string, StringMap, std::less<>> booked;
  // Steering labels that stay wherever they are.
  std::set<std::string, std::less<>> labelsInUse;
  std::map<std::string, NodeChange, std::less<>> nodeChanges;
  // Without DaemonSet, mirror and finished pods.
  std::unordered_map<std::string_view, std::vector<const api::ClusterPod*>> workByNode;

  bool full() const { return actions.mode == api::AutoscalerMode::Full; }
  // If not, the step asks to be repeated then.
  bool reached(Time moment);
  // Asks for the next step as soon as anything changes.
  void stayAlert() { actions.slack = {}; }
  void warn(Subject subject, std::string reason, std::string message);
  Group* group(std::string_view name);
  std::span<const api::ClusterPod* const> workOn(const Member& member) const;
};

Subject subjectOf(const api::Resource& resource, const api::ObjectMeta& metadata);
// Someone other than muster has told autoscalers to leave it alone.
bool isPinned(const api::Node& node);
// It waits for a node, and kube-scheduler has found none.
bool isTurnedDown(const api::ClusterPod& pod);
api::PodViewPtr withNodeSelector(const api::PodView& pod, StringMap selector);

}  // namespace muster::capacity::autoscale
