#include "api/review.h"

#include <algorithm>
#include <set>

#include "api/conversion.h"
#include "api/kinds.h"
#include "api/tables/tables.h"
#include "api/validation/checker.h"
#include "api/well_known.h"

namespace muster::api {
namespace {

// A schema can allow a quantity to be an integer or a string, but not 0.5. No other field of these
// kinds takes a fraction.
void spellOutFractions(Json& json) {
  if (json.is_double() && !asInteger(json)) {
    if (const auto quantity = Quantity::fromJson(json)) json = quantity->text();
  } else if (json.is_array()) {
    for (Json& item : json.get_array()) spellOutFractions(item);
  } else if (json.is_object()) {
    for (auto& member : json.get_object()) spellOutFractions(member.value());
  }
}

void addInUseFinalizer(Json& object) {
  Json& finalizers = ensure(object, "metadata", "finalizers");
  if (!finalizers.is_array()) finalizers.emplace_array();
  if (std::ranges::count(finalizers.get_array(), Json(kResourceInUseFinalizer)) == 0) {
    finalizers.get_array().emplace_back(kResourceInUseFinalizer);
  }
}

void dropMinCounts(Json& workload) {
  if (!at(workload, "spec", "podSets").is_array()) return;
  for (Json& podSet : ensure(workload, "spec", "podSets").get_array()) {
    if (podSet.is_object()) podSet.get_object().erase("minCount");
  }
}

template <class T>
Findings examine(const schema::Object<T>& type, const Json& json, T& object) {
  object.metadata = readMetadata(json);
  schema::Reading reading;
  type.read(json, &object, {}, reading);
  const validation::Place root(reading.errors);
  if constexpr (requires { validation::check(object, root); }) {
    // The rules would only add noise about what was skipped.
    if (reading.errors.empty()) validation::check(object, root);
  }
  if constexpr (std::is_same_v<T, MultiKueueConfig>) {
    if (object.spec.quotaManagement == QuotaManagement::Automated) {
      reading.unsupported.push_back({"spec.quotaManagement", "set the manager's quota by hand"});
    }
  }
  return {std::move(reading.errors), std::move(reading.unsupported)};
}

void dropKnown(FieldErrors& found, const FieldErrors& known) {
  std::set<std::string> texts;
  for (const FieldError& error : known) texts.insert(error.text());
  std::erase_if(found, [&](const FieldError& error) { return texts.contains(error.text()); });
}

template <class T>
Findings validateAs(const schema::Object<T>& type, const Json& json, const Json& oldJson) {
  T object;
  Findings findings = examine(type, json, object);
  if (oldJson.is_null()) return findings;
  T old;
  const Findings before = examine(type, oldJson, old);
  dropKnown(findings.errors, before.errors);
  dropKnown(findings.unsupported, before.unsupported);
  const validation::Place root(findings.errors);
  if constexpr (requires { validation::checkChange(object, old, root); }) {
    validation::checkChange(object, old, root);
  }
  if constexpr (std::is_same_v<T, Workload>) {
    if (isConditionTrue(old.status.conditions, conditions::kQuotaReserved)) {
      validation::checkPodSetsKept(json, oldJson, root);
    }
  }
  return findings;
}

template <class... T>
Findings validateAsOneOf(const Kind& kind, const Json& object, const Json& old,
                         const schema::Object<T>&... types) {
  Findings findings;
  ((kind.type == &types && (findings = validateAs(types, object, old), true)) || ...);
  return findings;
}

// The API server discards the part that the request's endpoint does not write.
Json asStored(const Json& object, const Json& old, Change change) {
  const bool status = change == Change::UpdateStatus;
  Json stored = status ? old : object;
  ensure(stored, "status") = at(status ? object : old, "status");
  return stored;
}

// Faults that only v1beta1 can have, and the names that it uses.
void adjustForV1beta1(const Json& object, Findings& findings) {
  for (FieldError& error : findings.errors) {
    if (error.path == "spec.priorityClassRef") error.path = "spec.priorityClassName";
  }
  const Json& spec = at(object, "spec");
  if (!asText(at(spec, "priorityClassName")).empty() &&
      asText(at(spec, "priorityClassSource")).empty()) {
    findings.unsupported.push_back(
        {"spec.priorityClassName", "it is dropped, since priorityClassSource is not set"});
  }
  if (!items(at(spec, "admissionChecks")).empty() &&
      !items(at(spec, "admissionChecksStrategy", "admissionChecks")).empty()) {
    findings.unsupported.push_back(
        {"spec.admissionChecksStrategy", "spec.admissionChecks takes its place"});
  }
}

}  // namespace

void applyDefaults(Json& object, Change change, const Config& config) {
  const Kind* kind = findKind(asText(at(object, "kind")));
  if (kind == nullptr) return;
  Json* written =
      object.get_object().if_contains(change == Change::UpdateStatus ? "status" : "spec");
  if (written != nullptr) spellOutFractions(*written);
  if (change != Change::Create) return;
  if (kind->finalizedOnCreate) addInUseFinalizer(object);
  if (kind->resource == kWorkloads && !config.gate("PartialAdmission")) dropMinCounts(object);
}

Findings validate(const Json& object, const Json& old, Change change) {
  Json after = asStored(object, old, change);
  Json before = old;
  if (const auto converted = convert(after, kV1beta2); !converted) {
    return {.errors = {{"kind", converted.error().message}}};
  }
  if (!convert(before, kV1beta2)) before = nullptr;
  Findings findings = validateAsOneOf(
      *findKind(asText(at(after, "kind"))), after, before, schema::kAdmissionCheck,
      schema::kClusterQueue, schema::kCohort, schema::kLocalQueue, schema::kMultiKueueCluster,
      schema::kMultiKueueConfig, schema::kProvisioningRequestConfig, schema::kResourceFlavor,
      schema::kTopology, schema::kWorkload, schema::kWorkloadPriorityClass);
  if (asText(at(object, "apiVersion")) == kV1beta1) adjustForV1beta1(object, findings);
  return findings;
}

}  // namespace muster::api
