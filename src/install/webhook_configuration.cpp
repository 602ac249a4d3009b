#include "install/webhook_configuration.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec.h"
#include "api/kinds.h"
#include "api/submitter.h"
#include "api/well_known.h"
#include "base/encoding.h"
#include "install/objects.h"
#include "jobs/gated/marks.h"
#include "jobs/gated/template_cost.h"
#include "jobs/parts.h"
#include "jobs/registry.h"
#include "jobs/slices.h"

namespace muster::install {
namespace {

constexpr const char* kUnlabelledWebhook = "unlabelled.jobs.muster.dev";
constexpr const char* kDefaultQueueWebhook = "default-queue.jobs.muster.dev";
constexpr const char* kSelectorDigest = "muster.dev/default-queue-selector";
constexpr const char* kOwnWriteCondition = "not-from-muster";

// Most pods of a cluster, which must not each wait for a call.
constexpr const char* kOwnedPodCondition = "not-an-owned-pod";
constexpr const char* kUnlessAnOwnedPod =
    "request.resource.resource != 'pods' || !has(object.metadata.ownerReferences)";

// So that finalizers can be lifted, and deletions end, while muster is down.
constexpr const char* kUnlessOnlyLeaving =
    "oldObject == null || !has(oldObject.metadata.deletionTimestamp) || "
    "has(request.subResource) || object.?spec != oldObject.?spec";

constexpr const char* kEditsImmutableField =
    "oldObject != null && (object.?spec.?clusterQueue != oldObject.?spec.?clusterQueue || "
    "object.?spec.?controllerName != oldObject.?spec.?controllerName)";

Json webhookRule(const std::string& group, const std::vector<std::string>& versions,
                 const std::vector<std::string>& resources, bool updates) {
  return JsonObject{
      {"apiGroups", textList({group})},
      {"apiVersions", textList(versions)},
      {"resources", textList(resources)},
      {"operations", updates ? textList({"CREATE", "UPDATE"}) : textList({"CREATE"})}};
}

Json namedCondition(const char* name, std::string_view expression) {
  return JsonObject{{"name", name}, {"expression", expression}};
}

Json basicWebhook(const char* name, JsonArray rules, const Options& options) {
  Json webhook = JsonObject{{"name", name},
                            {"admissionReviewVersions", textList({"v1"})},
                            {"sideEffects", "None"},
                            {"failurePolicy", "Fail"},
                            {"timeoutSeconds", 10}};
  ensure(webhook, "clientConfig", "service") = serviceReference(options);
  ensure(webhook, "clientConfig", "service", "path") = api::kAdmissionPath;
  ensure(webhook, "rules") = std::move(rules);
  ensure(webhook, "matchConditions")
      .emplace_array()
      .push_back(namedCondition("not-only-leaving", kUnlessOnlyLeaving));
  return webhook;
}

void failOpen(Json& webhook) {
  ensure(webhook, "failurePolicy") = "Ignore";
  ensure(webhook, "timeoutSeconds") = 2;
}

Json queueingWebhook(const char* name, const std::vector<std::string>& resources,
                     const Options& options) {
  JsonArray rules;
  // With both versions named, the API server need not convert for the call.
  rules.push_back(webhookRule(api::kWorkloads.group, {"v1beta1", "v1beta2"}, resources, true));
  return basicWebhook(name, std::move(rules), options);
}

JsonArray queueingWebhooks(const Options& options) {
  // Their schemas say nearly all, so they can be written while muster is down.
  const std::vector<std::string> simple = {"admissionchecks", "localqueues",
                                           "workloadpriorityclasses"};
  std::vector<std::string> others = {"workloads/status"};
  for (const api::Kind& kind : api::kinds()) {
    if (std::ranges::count(simple, kind.resource.plural) == 0)
      others.push_back(kind.resource.plural);
  }
  JsonArray webhooks;
  webhooks.push_back(queueingWebhook("queueing.muster.dev", others, options));
  failOpen(webhooks.emplace_back(queueingWebhook("simple.queueing.muster.dev", simple, options)));
  Json& guard =
      webhooks.emplace_back(queueingWebhook("immutable.queueing.muster.dev", simple, options));
  ensure(guard, "matchConditions")
      .as_array()
      .push_back(namedCondition("edits-immutable-field", kEditsImmutableField));
  return webhooks;
}

// An unlabelled object that belongs to a job is never queued, so it needs no call.
std::string unlessPartOfAJob(const std::vector<std::string>& ownerKinds) {
  return fmt::format(
      "'{}' in object.metadata.?labels.orValue({{}}) || "
      "(oldObject != null && '{}' in oldObject.metadata.?labels.orValue({{}})) || "
      "!object.metadata.?ownerReferences.orValue([]).exists(owner, "
      "owner.?controller.orValue(false) && (owner.apiVersion + '/' + owner.kind) in {})",
      api::labels::kQueueName, api::labels::kQueueName, serialize(textList(ownerKinds)));
}

Json jobWebhook(const char* name, bool updates, const char* queueLabelTest,
                const Options& options) {
  JsonArray rules;
  for (const api::Resource& job : jobs::enabledKinds(options.config)) {
    rules.push_back(
        webhookRule(job.group, {job.version}, {job.plural}, updates && job != api::kPods));
  }
  Json webhook = basicWebhook(name, std::move(rules), options);
  if (queueLabelTest == nullptr || !updates) {
    ensure(webhook, "matchConditions")
        .as_array()
        .push_back(namedCondition("not-part-of-a-job",
                                  unlessPartOfAJob(jobs::ownerKinds(options.config))));
  }
  ensure(webhook, "namespaceSelector") = api::toJson(options.config.managedJobsNamespaceSelector);
  LabelSelector objects;
  if (queueLabelTest != nullptr)
    objects.matchExpressions = {{api::labels::kQueueName, queueLabelTest}};
  ensure(webhook, "objectSelector") = api::toJson(objects);
  return webhook;
}

// Of those who may write a job, only its controller and administrators may write its status. The
// API server allows two such questions in one expression, and an object has one controller.
std::string writesAnothersPart(const std::vector<std::string>& ownerKinds) {
  return fmt::format(
      "(oldObject == null || object.?spec != oldObject.?spec || "
      "object.metadata.?labels != oldObject.metadata.?labels || "
      "object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences || "
      "object.metadata.?annotations[?'{0}'] != oldObject.metadata.?annotations[?'{0}']) && "
      "[object, oldObject].exists(each, each != null && "
      "each.metadata.?ownerReferences.orValue([]).exists(owner, "
      "owner.?controller.orValue(false) && (owner.apiVersion + '/' + owner.kind) in {1} && "
      "!authorizer.group(owner.apiVersion.split('/')[0]).resource(owner.kind.lowerAscii() + 's')"
      ".subresource('status').namespace(request.namespace).check('update').allowed()))",
      api::annotations::kWorkload, serialize(textList(ownerKinds)));
}

Json partsWebhook(const Options& options) {
  const api::Config& config = options.config;
  JsonArray rules;
  for (const api::Resource& kind : jobs::enabledKinds(config)) {
    rules.push_back(webhookRule(kind.group, {kind.version}, {kind.plural}, true));
  }
  Json webhook = basicWebhook("parts.jobs.muster.dev", std::move(rules), options);
  ensure(webhook, "clientConfig", "service", "path") = jobs::kPartsPath;
  ensure(webhook, "namespaceSelector") = api::toJson(config.managedJobsNamespaceSelector);
  ensure(webhook, "matchConditions")
      .as_array()
      .push_back(
          namedCondition("writes-anothers-part", writesAnothersPart(jobs::ownerKinds(config))));
  // It also selects the parts of jobs that no queue holds.
  if (!config.manageJobsWithoutQueueName) failOpen(webhook);
  return webhook;
}

// A pod's other edits, such as that of a finalizer, pass while muster is down.
std::string createsOrEditsMarks() {
  namespace gated = jobs::gated;
  const Json marks =
      textList({gated::kManaged, gated::kGroupName, gated::kGroupTotal, gated::kRoleHash,
                gated::kSuspendingParent, gated::kStatefulPodName, gated::kLeaderSetName,
                gated::kLeaderSetGroup, gated::kLeaderSetWorker, jobs::kSliceName,
                api::labels::kPodSet, api::labels::kQueueName, api::labels::kPriorityClass,
                api::labels::kMaxExecTime, api::annotations::kAdmissionGatedBy,
                api::annotations::kSubmitter, gated::kHandMade, gated::kTemplateCost});
  return fmt::format(
      "oldObject == null ? '{}' in object.metadata.?annotations.orValue({{}}) : "
      "(object.spec.?schedulingGates != oldObject.spec.?schedulingGates || {}.exists(key, "
      "object.metadata.?labels[?key] != oldObject.metadata.?labels[?key] || "
      "object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))",
      jobs::kSliceName, serialize(marks));
}

Json podWebhook(const char* name, bool updates, const LabelSelector& pods,
                std::string_view condition, const Options& options) {
  JsonArray rules;
  rules.push_back(webhookRule("", {"v1"}, {"pods"}, updates));
  Json webhook = basicWebhook(name, std::move(rules), options);
  ensure(webhook, "namespaceSelector") = api::toJson(options.config.managedJobsNamespaceSelector);
  ensure(webhook, "objectSelector") = api::toJson(pods);
  ensure(webhook, "matchConditions").as_array().push_back(namedCondition("marked", condition));
  return webhook;
}

void addPodWebhooks(JsonArray& webhooks, const Options& options) {
  namespace gated = jobs::gated;
  const api::Config& config = options.config;
  if (!gated::gatesPods(config)) return;
  webhooks.push_back(podWebhook("gated.pods.muster.dev", true, {{{gated::kManaged, "true"}}},
                                createsOrEditsMarks(), options));
  if (!gated::kDeployment.isEnabled(config) && !gated::kStatefulSet.isEnabled(config) &&
      !gated::kLeaderWorkerSet.isEnabled(config)) {
    return;
  }
  webhooks.push_back(podWebhook(
      "parent.pods.muster.dev", false, {},
      fmt::format("'{}' in object.metadata.?annotations.orValue({{}})", gated::kSuspendingParent),
      options));
}

// Puts `entry` in the place of the one with that name, or removes that one if `entry` is null.
void replaceNamed(Json& list, std::string_view name, Json entry) {
  JsonArray& entries = list.is_array() ? list.get_array() : list.emplace_array();
  auto* found = std::ranges::find_if(
      entries, [&](const Json& each) { return asText(at(each, "name")) == name; });
  if (found == entries.end()) {
    if (!entry.is_null()) entries.push_back(std::move(entry));
  } else if (entry.is_null()) {
    entries.erase(found);
  } else {
    *found = std::move(entry);
  }
}

// A person's credentials also submit jobs, so there only muster's field managers are exempt.
std::string notOwnWrite(const std::string& user) {
  // CEL reads a JSON string as the same text.
  std::string other = "request.userInfo.username != " + serialize(Json(user));
  if (user.starts_with("system:serviceaccount:") &&
      user.ends_with(std::string(":") + kServiceAccount)) {
    return other;
  }
  return fmt::format("{} || !(request.?options.?fieldManager.orValue('') in ['{}', '{}', '{}'])",
                     other, api::kFieldManager, api::kAdmissionFieldManager, api::kJobFieldManager);
}

// The webhook for unlabelled jobs, narrowed to some namespaces and made to fail closed.
Json defaultQueueWebhook(const Json& configuration,
                         const std::set<std::string, std::less<>>& namespaces) {
  if (namespaces.empty()) return {};
  for (const Json& model : items(at(configuration, "webhooks"))) {
    if (asText(at(model, "name")) != kUnlabelledWebhook) continue;
    Json webhook = model;
    ensure(webhook, "name") = kDefaultQueueWebhook;
    ensure(webhook, "failurePolicy") = "Fail";
    ensure(webhook, "timeoutSeconds") = 10;
    replaceNamed(ensure(webhook, "matchConditions"), kOwnedPodCondition, {});
    JsonArray tests = items(at(model, "namespaceSelector", "matchExpressions"));
    tests.push_back(JsonObject{{"key", "kubernetes.io/metadata.name"},
                               {"operator", "In"},
                               {"values", JsonArray(namespaces.begin(), namespaces.end())}});
    ensure(webhook, "namespaceSelector", "matchExpressions") = std::move(tests);
    return webhook;
  }
  return {};
}

// Some clusters, such as AKS, add to every webhook's selector. Taking that out again would start a
// tug of war, so the stored selector stands for as long as muster wants nothing new of it.
void keepEditedSelector(Json& configuration, Json& webhook) {
  const Json& wanted = at(webhook, "namespaceSelector");
  const std::string digest = sha256Hex(serialize(wanted));
  Json& recorded = ensure(configuration, "metadata", "annotations", kSelectorDigest);
  const bool unchanged = asText(recorded) == digest;
  recorded = digest;
  for (const Json& stored : items(at(configuration, "webhooks"))) {
    if (at(stored, "name") != kDefaultQueueWebhook) continue;
    const Json& selector = at(stored, "namespaceSelector");
    const JsonArray& has = items(at(selector, "matchExpressions"));
    const JsonArray& needs = items(at(wanted, "matchExpressions"));
    const bool covers = at(selector, "matchLabels") == at(wanted, "matchLabels") &&
                        std::ranges::all_of(needs, [&](const Json& test) {
                          return std::ranges::count(has, test) > 0;
                        });
    if (covers && (unchanged || has.size() == needs.size())) {
      ensure(webhook, "namespaceSelector") = selector;
    }
    return;
  }
}

}  // namespace

Manifest webhookConfiguration(const Options& options) {
  JsonArray webhooks = queueingWebhooks(options);
  const bool allJobs = options.config.manageJobsWithoutQueueName;
  if (!jobs::enabledKinds(options.config).empty()) {
    webhooks.push_back(jobWebhook("jobs.muster.dev", true, allJobs ? nullptr : "Exists", options));
    webhooks.push_back(partsWebhook(options));
    if (!allJobs) {
      // It catches a job that follows its `default` LocalQueue faster than the keeper does.
      Json& unlabelled =
          webhooks.emplace_back(jobWebhook(kUnlabelledWebhook, false, "DoesNotExist", options));
      failOpen(unlabelled);
      ensure(unlabelled, "matchConditions")
          .as_array()
          .push_back(namedCondition(kOwnedPodCondition, kUnlessAnOwnedPod));
    }
  }
  addPodWebhooks(webhooks, options);
  return makeManifest(kWebhookConfigurations, {"", kName}, JsonObject{{"webhooks", webhooks}});
}

void applyFacts(Json& configuration, const WebhookFacts& facts) {
  if (!at(configuration, "webhooks").is_array()) return;
  Json& webhooks = ensure(configuration, "webhooks");
  if (!facts.ownUser.empty()) {
    for (Json& webhook : webhooks.get_array()) {
      replaceNamed(ensure(webhook, "matchConditions"), kOwnWriteCondition,
                   namedCondition(kOwnWriteCondition, notOwnWrite(facts.ownUser)));
    }
  }
  if (facts.defaultQueueNamespaces) {
    Json webhook = defaultQueueWebhook(configuration, *facts.defaultQueueNamespaces);
    if (!webhook.is_null()) keepEditedSelector(configuration, webhook);
    replaceNamed(ensure(configuration, "webhooks"), kDefaultQueueWebhook, std::move(webhook));
  }
}

}  // namespace muster::install
