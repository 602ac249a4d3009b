#include "install/webhook_configuration.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec.h"
#include "api/kinds.h"
#include "api/well_known.h"
#include "install/objects.h"
#include "jobs/registry.h"

namespace muster::install {
namespace {

constexpr const char* kUnlabelledWebhook = "unlabelled.jobs.muster.dev";
constexpr const char* kDefaultQueueWebhook = "default-queue.jobs.muster.dev";
constexpr const char* kOwnWriteCondition = "not-from-muster";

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

Json jobWebhook(const char* name, bool updates, const char* queueLabelTest,
                const Options& options) {
  JsonArray rules;
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(options.config)) {
    const api::Resource& job = adapter->resource();
    rules.push_back(webhookRule(job.group, {job.version}, {job.plural}, updates));
  }
  Json webhook = basicWebhook(name, std::move(rules), options);
  ensure(webhook, "namespaceSelector") = api::toJson(options.config.managedJobsNamespaceSelector);
  LabelSelector objects;
  if (queueLabelTest != nullptr)
    objects.matchExpressions = {{api::labels::kQueueName, queueLabelTest}};
  ensure(webhook, "objectSelector") = api::toJson(objects);
  return webhook;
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
    JsonArray tests = items(at(model, "namespaceSelector", "matchExpressions"));
    tests.push_back(JsonObject{{"key", "kubernetes.io/metadata.name"},
                               {"operator", "In"},
                               {"values", JsonArray(namespaces.begin(), namespaces.end())}});
    ensure(webhook, "namespaceSelector", "matchExpressions") = std::move(tests);
    return webhook;
  }
  return {};
}

}  // namespace

Manifest webhookConfiguration(const Options& options) {
  JsonArray webhooks = queueingWebhooks(options);
  const bool allJobs = options.config.manageJobsWithoutQueueName;
  if (!jobs::enabledAdapters(options.config).empty()) {
    webhooks.push_back(jobWebhook("jobs.muster.dev", true, allJobs ? nullptr : "Exists", options));
    if (!allJobs) {
      // It catches a job that follows its `default` LocalQueue faster than the keeper does.
      failOpen(
          webhooks.emplace_back(jobWebhook(kUnlabelledWebhook, false, "DoesNotExist", options)));
    }
  }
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
    replaceNamed(webhooks, kDefaultQueueWebhook,
                 defaultQueueWebhook(configuration, *facts.defaultQueueNamespaces));
  }
}

}  // namespace muster::install
