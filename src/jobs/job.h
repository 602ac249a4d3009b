#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/workload.h"

namespace muster::jobs {

class Adapter;

struct Ending {
  bool succeeded = false;
  std::string message;
};

// What muster keeps of a job of any kind.
struct Job {
  api::ObjectMeta metadata;
  const Adapter* adapter = nullptr;
  std::vector<api::PodSet> podSets;
  bool suspended = false;
  // A stop that takes several writes is under way.
  bool stopping = false;
  // Its own controller has noted a start, which freezes the templates until the note is cleared.
  bool startNoted = false;
  // An admitted count also becomes the number of pods that must succeed.
  bool completionsFollowCount = false;
  bool podsReady = false;
  // Its status says that pods exist. That is a hint: the pods decide.
  bool reportsPods = false;
  // It has no pods of its own.
  bool runsElsewhere = false;
  // Its `managedBy` leaves it to MultiKueue, so no controller here runs it.
  bool delegated = false;
  // It may run pods again that it had reported as no longer needed.
  bool restarts = false;
  // Its pod sets depend on an object that is missing, so they cannot be compared with anything.
  bool incomplete = false;
  // Its pods no longer follow what its pod sets are read from.
  bool frozen = false;
  // Changes with its counts, where other objects set those.
  Symbol countsVersion;
  // How many of its pods have failed, where its controller waits longer after each.
  std::int32_t failures = 0;
  // How long its own controller lets it run after each start. Zero if there is no such limit.
  std::int32_t activeDeadlineSeconds = 0;
  // A PriorityClass that outranks those of the templates, or empty.
  Symbol priorityClassName;
  Boxed<Ending> ending;
  std::vector<api::ReclaimablePod> reclaimablePods;
  // The first field that could not be read, and why.
  Symbol problem;
};

// The part of a pod set that starting a job changes and stopping it restores.
struct Placement {
  // Absent if the count stays as it is.
  std::optional<std::int32_t> count;
  StringMap labels;
  StringMap annotations;
  StringMap nodeSelector;
  std::vector<api::Toleration> tolerations;
  std::vector<std::string> schedulingGates;

  bool operator==(const Placement&) const = default;
};

// A merge patch. The sender adds the resourceVersion.
struct Patch {
  std::string subresource;
  Json body;
  // Set in place of a body where the change lies inside a list, which a merge patch replaces
  // whole. The sender reads the object, and sends the difference that this makes to it.
  std::function<void(Json& object)> edit;
};

}  // namespace muster::jobs
