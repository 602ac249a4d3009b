#pragma once

#include <string>
#include <vector>

#include "jobs/adapter.h"
#include "jobs/kinds/roles.h"

namespace muster::jobs {

// A kind with a suspend field and pod templates. A subclass says where those are, and reads the
// status.
class SuspendedKind : public Adapter {
 public:
  struct Description {
    std::string framework;
    api::Resource resource;
    std::string suspend = "spec.suspend";
    // A label that its pods carry with the job's name as the value, or empty.
    std::string podLabel;
  };

  explicit SuspendedKind(Description description) : description_(std::move(description)) {}

  std::string_view framework() const final { return description_.framework; }
  const api::Resource& resource() const final { return description_.resource; }
  Job read(const Json& object) const final;
  JsonArray templates(const Json& object) const final;
  std::string podSelector(const std::string& name, const Uid& uid) const final;
  void hold(Json& object) const final { suspend(object, true); }
  std::vector<std::string> validate(const Json& object, const Json* old) const override;
  Patch start(const Job& job, const std::vector<Placement>& placements) const final;
  Patch stop(const Job& job, const std::vector<Placement>& originals) const final;

 protected:
  // With one placement for each role. `starting` is false when they are the job's own.
  struct Placing {
    const std::vector<Role>& roles;
    const std::vector<Placement>& placements;
    bool starting = false;
  };

  virtual void addRoles(Roles& roles) const = 0;
  // Sets all that the metadata, the suspend field and the roles do not say.
  virtual void readState(const Json& object, Job& job) const = 0;
  // Unless overridden, it edits each template where it lies.
  virtual void place(Json& object, const Placing& placing) const;

  static Placement placementIn(const Json& podTemplate);

 private:
  void suspend(Json& object, bool value) const;
  void settle(Json& object, const std::vector<Placement>& placements, bool starting) const;

  Description description_;
};

// Reads a JobSet's list of statuses by replicated job. `spec` holds its replicatedJobs.
void readJobSetProgress(const Json& spec, const Json& statuses, Job& job);

}  // namespace muster::jobs
