#include "tests/simulation/server/kind_rules.h"

#include <initializer_list>

namespace muster::simulation {
namespace {

void dropIfEmpty(Json& object, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (members(at(object, name)).empty() && items(at(object, name)).empty()) {
      eraseMember(object, name);
    }
  }
}

Json withoutSchedulingFields(Json podTemplate) {
  eraseMember(podTemplate, "metadata");
  for (const char* field : {"nodeSelector", "affinity", "tolerations", "schedulingGates"}) {
    eraseMember(ensure(podTemplate, "spec"), field);
  }
  return podTemplate;
}

Result<> validateJobTemplate(const Object& old, const Json& podTemplate) {
  if (podTemplate == old.spec("template")) return {};
  const bool neverStarted = isTrue(old.spec("suspend")) && old.status("startTime").is_null();
  if (!neverStarted ||
      withoutSchedulingFields(podTemplate) != withoutSchedulingFields(old.spec("template"))) {
    return Error{"spec.template: field is immutable"};
  }
  for (const auto& label : members(old.spec("selector", "matchLabels"))) {
    if (at(podTemplate, "metadata", "labels", label.key()) != label.value()) {
      return Error{"spec.template.metadata.labels: `selector` does not match template `labels`"};
    }
  }
  return {};
}

Result<> validateJobUpdate(const Object& old, const Json& job) {
  const Json& spec = at(job, "spec");
  const bool elastic = asText(at(spec, "completionMode")) == "Indexed" &&
                       at(spec, "completions") == at(spec, "parallelism");
  if (at(spec, "completions") != old.spec("completions") && !elastic) {
    return Error{"spec.completions: field is immutable"};
  }
  const Json& started = old.status("startTime");
  if (!started.is_null() && at(job, "status", "startTime") != started &&
      !isTrue(at(spec, "suspend"))) {
    return Error{"status.startTime: cannot be changed for an unsuspended job"};
  }
  return validateJobTemplate(old, at(spec, "template"));
}

}  // namespace

bool isCustom(const api::Resource& resource) {
  return resource.group == api::kWorkloads.group;
}

void prepareNew(const api::Resource& resource, Json& object) {
  eraseMember(object, "status");
  if (resource == api::kPods) ensure(object, "status", "phase") = "Pending";
  if (resource != api::kJobs) return;
  const Json uid = at(object, "metadata", "uid");
  const Json name = at(object, "metadata", "name");
  ensure(object, "spec", "selector", "matchLabels", "batch.kubernetes.io/controller-uid") = uid;
  Json& labels = ensure(object, "spec", "template", "metadata", "labels");
  for (const std::string prefix : {"", "batch.kubernetes.io/"}) {
    ensure(labels, prefix + "controller-uid") = uid;
    ensure(labels, prefix + "job-name") = name;
  }
  ensure(object, "status").emplace_object();
}

void dropEmptyFields(const api::Resource& resource, Json& object) {
  dropIfEmpty(ensure(object, "metadata"),
              {"labels", "annotations", "finalizers", "ownerReferences"});
  if (resource != api::kJobs) return;
  Json& podTemplate = ensure(object, "spec", "template");
  dropIfEmpty(ensure(podTemplate, "metadata"), {"labels", "annotations"});
  dropIfEmpty(ensure(podTemplate, "spec"), {"nodeSelector", "tolerations", "schedulingGates"});
}

Result<> validateUpdate(const Object& old, const Json& object) {
  if (asText(at(object, "metadata", "uid")) != old.meta.uid.text) {
    return Error{"metadata.uid: field is immutable"};
  }
  for (const Json& finalizer : items(at(object, "metadata", "finalizers"))) {
    if (old.deleting() && !old.meta.hasFinalizer(asText(finalizer))) {
      return Error{"metadata.finalizers: none can be added while the object is being deleted"};
    }
  }
  for (const auto& member : members(at(object, "status"))) {
    if (member.key() == "admissionChecks" && member.value().is_null()) {
      return Error{"status.admissionChecks: must be of type array"};
    }
  }
  for (const Json& check : items(at(object, "status", "admissionChecks"))) {
    if (at(check, "state").is_null()) return Error{"status.admissionChecks: state is required"};
  }
  return old.is(api::kJobs) ? validateJobUpdate(old, object) : Result<>();
}

}  // namespace muster::simulation
