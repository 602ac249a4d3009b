#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/workload.h"
#include "jobs/gated/marks.h"

namespace muster::jobs::gated {

// What makes pods share a Workload.
enum class Source : std::uint8_t { Pod, Group, StatefulSet, LeaderWorkerSet, ElasticJob };

// Names the pods that share a Workload, whether or not that exists.
struct GroupId {
  Source source = Source::Pod;
  // Of the pod, the group, the parent or the elastic job's first Workload.
  Key key;
  // Which group of a LeaderWorkerSet.
  std::int32_t index = 0;

  // Null unless a StatefulSet or LeaderWorkerSet says what the pods are.
  const Kind* parentKind() const;
  // For work queues and indexes. The second is the same for all groups of a parent.
  Key packed() const;
  Key packedParent() const;
  static GroupId unpack(const Key& packed);

  bool operator==(const GroupId&) const = default;
};

// What the pods of one role have in common. Equal ones are shared.
struct Traits {
  // Without a name for a lone pod.
  GroupId group;
  std::string role;
  std::shared_ptr<const api::PodShape> shape;
  // Only those by which a job says how it is to be queued.
  StringMap labels;
  StringMap annotations;
  std::int32_t total = 1;
  bool fast = false;
  bool serving = false;
  bool retriable = true;
  // The webhook has held it. One that was made while muster was not installed has not.
  bool reviewed = false;
  bool handMade = false;
  // Of the controller, which will delete it in the end. Empty without one.
  Uid controller;

  bool operator==(const Traits&) const = default;
};

// A pod with the label `managed`.
struct Member {
  // Without labels, annotations and owners.
  api::ObjectMeta metadata;
  std::shared_ptr<const Traits> traits;
  std::vector<std::string> gates;
  // The annotation `stopping`: the end of which admission it has been told of.
  std::string fence;
  bool gated = false;
  bool ready = false;
  bool terminal = false;
  // It ended well by itself, not because it was deleted.
  bool succeeded = false;
  bool terminationTarget = false;

  GroupId group() const;
  bool deleting() const { return metadata.deletionTimestamp.has_value(); }
  // It neither has ended nor is being deleted.
  bool active() const { return !terminal && !deleting(); }
  // It may be using its node.
  bool live(Time now) const;
};

using MemberPtr = std::shared_ptr<const Member>;

Member readMember(const Json& pod);
// The group that a pod's metadata puts it in.
GroupId groupOfPod(const api::ObjectMeta& pod);
// Nothing for the Workload of a suspended kind or of no job.
std::optional<GroupId> groupOfWorkload(const api::ObjectMeta& workload);

std::string_view groupNameOf(const api::ObjectMeta& pod);
// Eight hex digits that differ between pods that are scheduled differently.
std::string roleHashOf(const Json& pod);
bool isOwnGate(std::string_view name);
// Takes muster's gates, label and finalizer off a pod.
void releasePod(Json& pod);

}  // namespace muster::jobs::gated
