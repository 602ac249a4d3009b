#include <fmt/core.h>

#include <algorithm>

#include "api/codec.h"
#include "api/well_known.h"
#include "cli/adopt/plan.h"
#include "install/objects.h"
#include "jobs/gated/member.h"
#include "jobs/naming.h"
#include "lifecycle/state.h"

namespace muster::cli::adopt {
namespace {

// muster stops a queued job that has no admitted Workload, and deletes a Workload whose job is not
// queued. So the Workload starts with no controller, and the job joins the queue only once muster
// itself has admitted that Workload and therefore has it cached.
class Adoption {
 public:
  Adoption(install::Installer& installer, const Candidate& candidate)
      : installer_(installer), candidate_(candidate), key_(install::keyOf(candidate.workload)) {}

  Result<> run() {
    auto done = createWorkload();
    if (!done) return done;
    done = reserve();
    if (done) done = awaitAdmission();
    if (done) done = liftGate();
    if (done) done = joinQueue();
    if (!done) return undo(done.error());
    if (isPod()) return installer_.patch(api::kWorkloads, key_, ownership());
    done = awaitClaim();
    return done ? markPods() : done;
  }

 private:
  bool isPod() const { return candidate_.job.adapter == nullptr; }

  Result<> createWorkload() {
    Json workload = candidate_.workload;
    Json& metadata = ensure(workload, "metadata");
    metadata.get_object().erase("finalizers");
    ensure(metadata, "labels").get_object().erase(api::labels::kJobUid);
    // As a plain owner, the job still takes it along if this command is interrupted.
    JsonObject& owner = ensure(metadata, "ownerReferences").get_array().front().get_object();
    owner.erase("controller");
    owner.erase("blockOwnerDeletion");
    // Until it has its flavors, it must neither be admitted nor preempt.
    ensure(metadata, "annotations", api::annotations::kAdmissionGatedBy) = jobs::kAdopted;
    const auto left = installer_.get(api::kWorkloads, key_);
    if (!left) return left.error();
    if (!left->is_null()) {
      if (api::readMetadata(*left).controller() != nullptr) return Error{"it has a Workload now"};
      if (auto removed = installer_.remove(api::kWorkloads, key_); !removed) return removed;
    }
    return write("create", {.verb = kube::Verb::Create,
                            .body = serialize(workload),
                            .fieldManager = api::kJobFieldManager});
  }

  Result<> reserve() {
    const Time now = wholeSeconds(std::chrono::floor<Duration>(std::chrono::system_clock::now()));
    api::WorkloadStatus status{.admission = candidate_.admission};
    status.conditions.push_back(
        {api::conditions::kQuotaReserved, "True", api::conditions::kQuotaReserved,
         "Adopted into ClusterQueue " + candidate_.admission.clusterQueue, now});
    for (const std::string& check : candidate_.checks) {
      status.admissionChecks.push_back(
          {check, api::CheckState::Ready, now, "It was running when it was adopted"});
    }
    Json body =
        JsonObject{{"apiVersion", api::kWorkloads.apiVersion()}, {"kind", api::kWorkloads.kind}};
    ensure(body, "status") = api::toJson(status);
    return write("reserve quota for", {.verb = kube::Verb::Apply,
                                       .subresource = "status",
                                       .body = serialize(body),
                                       .fieldManager = api::kAdmissionFieldManager});
  }

  Result<> liftGate() {
    Json patch;
    ensure(patch, "metadata", "annotations", api::annotations::kAdmissionGatedBy) = nullptr;
    return installer_.patch(api::kWorkloads, key_, patch);
  }

  Result<> joinQueue() {
    const api::ObjectMeta& planned = candidate_.job.metadata;
    const auto joined =
        installer_.edit(candidate_.kind, planned.key, [&](Json& object) -> Result<> {
          api::ObjectMeta stored = api::readMetadata(object);
          if (stored.uid != planned.uid || (!isPod() && stored.generation != planned.generation) ||
              stored.deletionTimestamp) {
            return Error{"it has changed since the plan was made"};
          }
          Json& metadata = ensure(object, "metadata");
          ensure(metadata, "labels", api::labels::kQueueName) =
              lookup(planned.labels, api::labels::kQueueName);
          ensure(metadata, "annotations", jobs::kAdopted) = "true";
          if (!isPod()) return {};
          ensure(metadata, "labels", jobs::gated::kManaged) = "true";
          ensure(metadata, "annotations", api::annotations::kWorkload) = key_.name;
          const std::string role = jobs::gated::roleHashOf(object);
          ensure(metadata, "annotations", jobs::gated::kRoleHash) = role;
          if (!stored.hasFinalizer(jobs::gated::kManaged))
            stored.finalizers.emplace_back(jobs::gated::kManaged);
          ensure(metadata, "finalizers") =
              JsonArray(stored.finalizers.begin(), stored.finalizers.end());
          return {};
        });
    if (!joined) return joined.error();
    return joined->is_null() ? Error{"it is gone"} : Result<>();
  }

  Json ownership() const {
    Json patch;
    for (const char* field : {"ownerReferences", "labels", "finalizers"}) {
      ensure(patch, "metadata", field) = at(candidate_.workload, "metadata", field);
    }
    return patch;
  }

  // Quota follows the pods, and those of most kinds lead to their job only by this mark.
  Result<> markPods() {
    Json patch;
    ensure(patch, "metadata", "annotations", api::annotations::kWorkload) = key_.name;
    for (const Json& pod : candidate_.pods) {
      if (auto marked = installer_.patch(api::kPods, install::keyOf(pod), patch); !marked) {
        return marked;
      }
    }
    return {};
  }

  // A write whose answer was lost may have queued the job, which then needs its Workload.
  Error undo(const Error& why) {
    const auto job = installer_.get(candidate_.kind, candidate_.job.metadata.key);
    const bool untouched = job && at(*job, "metadata", "annotations", jobs::kAdopted).is_null();
    if (untouched && installer_.remove(api::kWorkloads, key_)) return why;
    return {fmt::format("{}; its Workload {} remains", why.message, key_.name)};
  }

  Result<> awaitAdmission() {
    return installer_.waitFor("muster to admit the Workload " + key_.text(), [&]() -> Result<bool> {
      const auto stored = installer_.get(api::kWorkloads, key_);
      if (!stored) return stored.error();
      const auto workload = api::read<api::Workload>(*stored);
      if (lifecycle::isReserved(workload.status) && !lifecycle::isEvicted(workload.status)) {
        return lifecycle::mayRun(workload);
      }
      return Error{"its Workload lost its quota: " + lifecycle::whyStopped(&workload)};
    });
  }

  // Only muster knows when its cache has the job's label, so it makes the job the controller.
  Result<> awaitClaim() {
    return installer_.waitFor("muster to link the Workload " + key_.text(), [&]() -> Result<bool> {
      const auto job = installer_.get(candidate_.kind, candidate_.job.metadata.key);
      const auto workload = job ? installer_.get(api::kWorkloads, key_) : job;
      if (!workload) return workload.error();
      if (api::readMetadata(*workload).controller() != nullptr) return true;
      if (!job->is_null() && !candidate_.job.adapter->read(*job).ending) return false;
      const auto removed = installer_.remove(api::kWorkloads, key_);
      return removed ? Error{"it has ended meanwhile"} : removed.error();
    });
  }

  Result<> write(const char* action, kube::Request request) {
    request.resource = api::kWorkloads;
    request.key = key_;
    const auto written = installer_.send(action, request);
    return written ? Result<>() : written.error();
  }

  install::Installer& installer_;
  const Candidate& candidate_;
  Key key_;
};

}  // namespace

Result<> carryOut(install::Installer& installer, const Candidate& candidate) {
  return Adoption(installer, candidate).run();
}

}  // namespace muster::cli::adopt
