#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/resource.h"
#include "jobs/job.h"

namespace muster::jobs {

inline constexpr const char* kReferencedSpec = "muster.dev/referenced-spec";

struct Reference {
  std::string kind;
  std::string name;
  // Where in the job's JSON the adapter looks for that object.
  const char* member = kReferencedSpec;
};

// All that muster knows about one kind of job. An adapter has no state and does no I/O.
class Adapter {
 public:
  virtual ~Adapter() = default;

  // Its name in `integrations.frameworks`.
  virtual std::string_view framework() const = 0;
  virtual const api::Resource& resource() const = 0;

  // Never fails: what it cannot read goes into `problem`.
  virtual Job read(const Json& object) const = 0;
  // The pod templates for a Workload, in the order of the pod sets.
  virtual JsonArray templates(const Json& object) const = 0;
  // A label selector that covers the job's pods.
  virtual std::string podSelector(const std::string& name, const Uid& uid) const = 0;
  // Whether it has no pods of its own, and so is not queued.
  virtual bool runsElsewhere(const Json& /*object*/) const { return false; }
  // Whether its counts can change while it runs, and its controller adds and removes the pods.
  virtual bool canBeElastic() const { return false; }
  // Whether its pods may belong to objects of any kind, so that owners do not lead back to it.
  virtual bool wrapsOthers() const { return false; }

  // The kinds to which a job may refer for its templates or counts. Whoever can look the references
  // up puts each object's extract into the job before calling the other members.
  virtual std::vector<api::Resource> referencedKinds() const { return {}; }
  virtual std::vector<Reference> referencesOf(const Json& /*object*/) const { return {}; }
  // What the adapter needs of such an object, or null.
  virtual Json extractOf(const Json& referenced) const { return at(referenced, "spec"); }

  // Keeps the job from making pods. Idempotent.
  virtual void hold(Json& object) const = 0;
  // Faults that only this kind can have, each as "path: reason". `old` is null on create.
  virtual std::vector<std::string> validate(const Json& object, const Json* old) const = 0;

  // The next write on the way to a running job, with one placement for each pod set.
  virtual Patch start(const Job& job, const std::vector<Placement>& placements) const = 0;
  // The next write on the way to a job that is suspended, restored and not `stopping`. The first
  // sets `stopping`, also on a suspended job, so that no earlier start can land after it.
  virtual Patch stop(const Job& job, const std::vector<Placement>& originals) const = 0;
};

}  // namespace muster::jobs
