#include <cctype>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <utility>

#include "api/kinds.h"
#include "base/encoding.h"
#include "base/json_buffer.h"
#include "base/yaml.h"
#include "endpoints/reviews.h"
#include "jobs/gated/marks.h"
#include "jobs/registry.h"
#include "tests/fuzz/targets.h"

// An input is the `request` of an AdmissionReview. Its object is also converted.
namespace muster::fuzz {
namespace {

constexpr const char* kMoreObjects = R"(
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata: {name: a, annotations: {kueue.x-k8s.io/admission-gated-by: a.io/b}}
spec:
  queueName: q
  priorityClassName: p
  priorityClassSource: kueue.x-k8s.io/workloadpriorityclass
  podSets:
  - name: main
    count: 2
    minCount: 1
    topologyRequest: {required: rack}
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 0.5}}}]}}
status:
  conditions:
  - {type: QuotaReserved, status: "True", reason: A, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  reclaimablePods: [{name: main, count: 1}]
  admissionChecks: [{name: a, state: Ready, podSetUpdates: [{name: main, labels: {a: b}}]}]
  admission:
    clusterQueue: q
    podSetAssignments:
    - name: main
      count: 2
      resourceUsage: {cpu: 1}
      topologyAssignment: {levels: [rack], domains: [{values: [r1], count: 1}, {values: [r2], count: 1}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
status:
  admission:
    podSetAssignments:
    - name: main
      topologyAssignment:
        levels: [rack]
        slices:
        - domainCount: 2
          podCounts: {universal: 1}
          valuesPerLevel: [{individual: {prefix: r, roots: ["1", "2"]}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations: {kueue.x-k8s.io/job-min-parallelism: "1"}
  ownerReferences: [{apiVersion: ray.io/v1, kind: RayJob, name: a, uid: a, controller: true}]
spec:
  parallelism: 2
  template:
    metadata: {annotations: {kueue.x-k8s.io/workload: w, kueue.x-k8s.io/podset-required-topology: rack}}
    spec: {nodeSelector: {a: b}, tolerations: [{key: a}], containers: [{name: c}]}
status: {succeeded: 1, failedIndexes: "1,3-5"}
)";

const api::Config& everyKindQueued() {
  static const api::Config kConfig = [] {
    namespace gated = jobs::gated;
    api::Config config = api::defaultConfig();
    config.manageJobsWithoutQueueName = true;
    config.integrations.frameworks = {gated::kPod.framework, gated::kDeployment.framework,
                                      gated::kStatefulSet.framework,
                                      gated::kLeaderWorkerSet.framework};
    for (const jobs::Adapter* adapter : jobs::allAdapters()) {
      config.integrations.frameworks.emplace_back(adapter->framework());
    }
    return config;
  }();
  return kConfig;
}

Json reviewOf(const char* kind, Json request) {
  ensure(request, "uid") = "u";
  // As the webhook holds it.
  return *parseIntoOneBuffer(serialize(JsonObject{{"kind", kind}, {"request", request}}), 1000);
}

// Null if muster could not decide yet.
Json responseIn(const net::ServerResponse& answer) {
  if (answer.status == 503) return nullptr;
  const auto body = parseStoredJson(answer.body);
  require(answer.status == 200 && body && at(*body, "response", "uid") == "u",
          "a review is answered with JSON under its UID");
  return at(*body, "response");
}

Json admitted(decltype(&endpoints::answerAdmissionReview) answer, const Json& request) {
  static const controllers::Lineage kLineage(everyKindQueued());
  static const controllers::DefaultQueueNamespaces kWithDefaultQueue = {"team"};
  static const controllers::DispatchingQueues kDispatching = {Key{"team", "default"}};
  return responseIn(answer(reviewOf("AdmissionReview", request), everyKindQueued(),
                           &kWithDefaultQueue, kLineage, &kDispatching));
}

// muster's patches lead only through objects.
void applyOperation(Json& object, const Json& operation) {
  const std::string_view path = asText(at(operation, "path"));
  Json* parent = &object;
  std::string name;
  for (std::size_t index = 1; index < path.size(); ++index) {
    if (path[index] == '/') {
      parent = &parent->as_object().at(std::exchange(name, {}));
    } else if (path[index] == '~') {
      name += path.at(++index) == '0' ? '~' : '/';
    } else {
      name += path[index];
    }
  }
  require(parent->as_object().contains(name) == (at(operation, "op") != "add"), "a patch applies");
  if (at(operation, "op") == "remove") {
    parent->as_object().erase(name);
  } else {
    parent->as_object()[name] = at(operation, "value");
  }
}

void checkAdmission(Json request) {
  admitted(endpoints::answerPartReview, request);
  const Json response = admitted(endpoints::answerAdmissionReview, request);
  if (!isTrue(at(response, "allowed"))) {
    require(response.is_null() || !asText(at(response, "status", "message")).empty(),
            "a refusal says why");
    return;
  }
  if (at(response, "patch").is_null()) return;
  const Json patch = *parseStoredJson(*decodeBase64(asText(at(response, "patch"))));
  for (const Json& operation : items(patch)) applyOperation(ensure(request, "object"), operation);
  require(at(admitted(endpoints::answerAdmissionReview, request), "patch").is_null(),
          "a second review changes nothing more");
}

// Null if it is refused.
Json converted(const Json& object, std::string_view version) {
  const Json response = responseIn(endpoints::answerConversionReview(
      reviewOf("ConversionReview",
               JsonObject{{"desiredAPIVersion", version}, {"objects", JsonArray(1, object)}})));
  if (at(response, "result", "status") != "Success") return nullptr;
  const Json& result = items(at(response, "convertedObjects")).at(0);
  require(asText(at(result, "apiVersion")) == version, "a conversion gives the version asked for");
  return result;
}

void checkReview(std::string_view input) {
  const auto request = parseJson(input);
  if (!request || !request->is_object()) return;
  checkAdmission(*request);
  for (const auto& [there, back] :
       {std::pair<std::string_view, std::string_view>(api::kV1beta1, api::kV1beta2),
        {api::kV1beta2, api::kV1beta1}}) {
    const Json other = converted(at(*request, "object"), there);
    require(other.is_null() || !converted(other, back).is_null(), "what converts, converts back");
  }
}

void addRequests(const std::string& yaml, std::vector<std::string>& seeds) {
  const std::vector<YamlDocument> documents = *parseYaml(yaml);
  for (const YamlDocument& document : documents) {
    const std::string_view version = asText(at(document.value, "apiVersion"));
    std::string plural = std::string(asText(at(document.value, "kind"))) + "s";
    for (char& letter : plural) letter = static_cast<char>(std::tolower(letter));
    Json request = JsonObject{{"namespace", "team"}};
    ensure(request, "resource", "group") =
        version == "v1" ? "" : version.substr(0, version.find('/'));
    ensure(request, "resource", "resource") = plural;
    ensure(request, "object") = document.value;
    seeds.push_back(serialize(request));
    ensure(request, "oldObject") = document.value;
    ensure(request, "subResource") = at(document.value, "status").is_null() ? "" : "status";
    seeds.push_back(serialize(request));
  }
}

}  // namespace

Target reviewTarget() {
  Target target{.name = "review", .check = checkReview, .takesJson = true};
  addRequests(kMoreObjects, target.seeds);
  for (const char* folder : {"/examples/kinds", "/examples/sharing", "/examples/topology"}) {
    const std::filesystem::directory_iterator files(std::string(MUSTER_SOURCE_DIR) + folder);
    for (const auto& file : std::set<std::filesystem::path>(begin(files), end(files))) {
      std::stringstream text;
      text << std::ifstream(file).rdbuf();
      addRequests(text.str(), target.seeds);
    }
  }
  return target;
}

}  // namespace muster::fuzz
