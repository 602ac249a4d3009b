#include "api/kinds.h"

#include <algorithm>

#include "api/tables/tables.h"

namespace muster::api {
namespace {

constexpr Column kAgeColumn{"Age", ".metadata.creationTimestamp", "date"};
constexpr Column kPendingColumn{"Pending Workloads", ".status.pendingWorkloads", "integer"};

std::vector<Kind> listKinds() {
  return {
      {.resource = kAdmissionChecks,
       .type = &schema::kAdmissionCheck,
       .description = "A test, made by another controller, that a Workload must pass after it gets "
                      "quota and before it starts.",
       .shortNames = {"ac"}},
      {.resource = kClusterQueues,
       .type = &schema::kClusterQueue,
       .description = "A pool of quota, with the rules for who gets it and in what order.",
       .shortNames = {"cq"},
       .columns = {{.name = "Cohort", .jsonPath = ".spec.cohortName", .v1JsonPath = ".spec.cohort"},
                   {"Strategy", ".spec.queueingStrategy", "string", true},
                   kPendingColumn,
                   {"Admitted Workloads", ".status.admittedWorkloads", "integer", true}},
       .needsConversion = true,
       .finalizedOnCreate = true},
      {.resource = kCohorts,
       .type = &schema::kCohort,
       .description = "A group of ClusterQueues and other cohorts that lend each other quota.",
       .shortNames = {"co"},
       .needsConversion = true},
      {.resource = kLocalQueues,
       .type = &schema::kLocalQueue,
       .description = "A namespace's way into a ClusterQueue. Jobs name it in the label "
                      "kueue.x-k8s.io/queue-name, and one named default takes those that do not.",
       .shortNames = {"queue", "queues", "lq"},
       .columns = {{"ClusterQueue", ".spec.clusterQueue"},
                   kPendingColumn,
                   {"Admitted Workloads", ".status.admittedWorkloads", "integer"}},
       .needsConversion = true},
      {.resource = kMultiKueueClusters,
       .type = &schema::kMultiKueueCluster,
       .description = "Another cluster that can run jobs for this one.",
       .shortNames = {"mkc"},
       .columns = {{"Connected", ".status.conditions[?(@.type=='Active')].status"}, kAgeColumn},
       .needsConversion = true},
      {.resource = kMultiKueueConfigs,
       .type = &schema::kMultiKueueConfig,
       .description = "The parameters of an AdmissionCheck that sends jobs to other clusters.",
       .shortNames = {"mkconf"}},
      {.resource = kProvisioningRequestConfigs,
       .type = &schema::kProvisioningRequestConfig,
       .description = "The parameters of an AdmissionCheck that gets nodes before a job starts.",
       .shortNames = {"prc"}},
      {.resource = kResourceFlavors,
       .type = &schema::kResourceFlavor,
       .description = "A kind of node, such as one GPU model or spot capacity, that has quota of "
                      "its own.",
       .shortNames = {"flavor", "flavors", "rf"},
       .finalizedOnCreate = true},
      {.resource = kTopologies,
       .type = &schema::kTopology,
       .description = "The node labels that group nodes into blocks, racks and hosts.",
       .shortNames = {"topo"}},
      {.resource = kWorkloadPriorityClasses,
       .type = &schema::kWorkloadPriorityClass,
       .description = "A priority for queueing and preemption that leaves the pods' own alone. "
                      "Jobs name it in the label kueue.x-k8s.io/priority-class.",
       .shortNames = {"wpc"},
       .columns = {{"Value", ".value", "integer"}}},
      {.resource = kWorkloads,
       .type = &schema::kWorkload,
       .description = "A job's place in a queue, and the quota that it holds once admitted.",
       .shortNames = {"kwl", "kueueworkload", "kueueworkloads"},
       .columns = {{"Queue", ".spec.queueName"},
                   {"Reserved in", ".status.admission.clusterQueue"},
                   {"Admitted", ".status.conditions[?(@.type=='Admitted')].status"},
                   {"Finished", ".status.conditions[?(@.type=='Finished')].status"},
                   kAgeColumn,
                   {"Reason", ".status.conditions[?(@.type=='QuotaReserved')].reason", "string",
                    true},
                   {"Message", ".status.conditions[?(@.type=='QuotaReserved')].message", "string",
                    true}},
       .needsConversion = true,
       .selectableField = ".status.admission.clusterQueue"},
  };
}

Json crdColumn(const Column& column, bool v1) {
  const char* path = v1 && column.v1JsonPath != nullptr ? column.v1JsonPath : column.jsonPath;
  JsonObject json{{"name", column.name}, {"type", column.type}, {"jsonPath", path}};
  if (column.wide) json["priority"] = 1;
  return json;
}

Json crdVersion(const Kind& kind, const std::string& name, Json root) {
  const bool v1 = name != kind.resource.version;
  Json json = JsonObject{{"name", name}, {"served", true}, {"storage", !v1}};
  for (const Column& column : kind.columns) {
    Json& columns = ensure(json, "additionalPrinterColumns");
    (columns.is_null() ? columns.emplace_array() : columns.get_array())
        .push_back(crdColumn(column, v1));
  }
  if (!v1 && kind.selectableField != nullptr) {
    ensure(json, "selectableFields") = JsonArray{JsonObject{{"jsonPath", kind.selectableField}}};
  }
  ensure(root, "description") = kind.description;
  ensure(root, "properties", "apiVersion", "type") = "string";
  ensure(root, "properties", "kind", "type") = "string";
  ensure(root, "properties", "metadata", "type") = "object";
  if (at(root, "properties", "status").is_object()) {
    ensure(json, "subresources", "status").emplace_object();
  }
  ensure(json, "schema", "openAPIV3Schema") = std::move(root);
  return json;
}

}  // namespace

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> kAll = listKinds();
  return kAll;
}

const Kind* findKind(std::string_view name) {
  const auto found =
      std::ranges::find_if(kinds(), [&](const Kind& kind) { return kind.resource.kind == name; });
  return found == kinds().end() ? nullptr : &*found;
}

Json customResourceDefinition(const Kind& kind) {
  Json crd = singleVersionDefinition(kind, kind.type->openApi(schema::Version::V1beta2));
  JsonArray& versions = ensure(crd, "spec", "versions").get_array();
  versions.insert(versions.begin(),
                  crdVersion(kind, "v1beta1", kind.type->openApi(schema::Version::V1beta1)));
  return crd;
}

Json singleVersionDefinition(const Kind& kind, Json root) {
  const Resource& resource = kind.resource;
  Json crd = JsonObject{{"apiVersion", kCustomResourceDefinitions.apiVersion()},
                        {"kind", kCustomResourceDefinitions.kind}};
  ensure(crd, "metadata", "name") = kind.crdName();
  Json& spec = ensure(crd, "spec");
  ensure(spec, "group") = resource.group;
  ensure(spec, "scope") = resource.namespaced ? "Namespaced" : "Cluster";
  // The API server derives the singular and the list kind.
  ensure(spec, "names") = {
      {"kind", resource.kind},
      {"plural", resource.plural},
      {"shortNames", JsonArray(kind.shortNames.begin(), kind.shortNames.end())}};
  ensure(spec, "versions")
      .emplace_array()
      .push_back(crdVersion(kind, resource.version, std::move(root)));
  return crd;
}

}  // namespace muster::api
