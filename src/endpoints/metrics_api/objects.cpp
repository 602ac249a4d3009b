#include "endpoints/metrics_api/objects.h"

#include <fmt/core.h>

#include "api/meta.h"
#include "base/json_buffer.h"
#include "kube/status.h"

namespace muster::endpoints::hpa {
namespace {

bool asksForDevices(const Json& spec) {
  for (const Json& container : items(at(spec, "containers"))) {
    for (const auto& limit : members(at(container, "resources", "limits"))) {
      if (std::string_view(limit.key()).find('/') != std::string_view::npos) return true;
    }
  }
  return !items(at(spec, "resourceClaims")).empty();
}

Object readObject(const Json& json) {
  api::ObjectMeta meta = api::readMetadata(json);
  const api::OwnerReference* owner = meta.controller();
  const Json& spec = at(json, "spec");
  const std::string_view phase = asText(at(json, "status", "phase"));
  return {.key = std::move(meta.key),
          .labels = std::move(meta.labels),
          .created = meta.creationTimestamp,
          .selector = asStringMap(at(spec, "selector")),
          .node = std::string(asText(at(spec, "nodeName"))),
          .job = owner != nullptr && owner->kind == api::kJobs.kind ? owner->name : "",
          .ended = phase == "Succeeded" || phase == "Failed",
          .isAgent = owner != nullptr && owner->kind == "DaemonSet" && !asksForDevices(spec)};
}

std::string labelTerm(std::string_view ns, std::string_view key, std::string_view value) {
  return fmt::format("{}/{}={}", ns, key, value);
}

// Controllers make these up for each pod or revision, and no HPA's selector has only them.
bool isGeneratedLabel(std::string_view key) {
  return key.ends_with("-hash") || key.ends_with("-index") || key.ends_with("controller-uid") ||
         key.ends_with("/pod-name");
}

Objects::Names labelTermsOf(const Object& pod) {
  Objects::Names terms;
  for (const auto& [key, value] : pod.labels) {
    if (!isGeneratedLabel(key)) terms.push_back(labelTerm(pod.key.ns, key, value));
  }
  return terms;
}

Result<Objects::Names> namesIn(const kube::Reply& reply, const std::string& plural) {
  const auto list = parseStoredJson(reply.body);
  if (!reply.ok() || !list) {
    return Error{fmt::format("muster cannot list {}: {}", plural, kube::describe(reply))};
  }
  Objects::Names names;
  for (const Json& each : items(at(*list, "items"))) {
    names.emplace_back(asText(at(each, "metadata", "name")));
  }
  return names;
}

}  // namespace

Objects::Objects(net::Scheduler& scheduler, kube::ApiServer& server)
    : server_(server),
      pods_(scheduler, server, api::kPods, readObject),
      services_(scheduler, server, kServiceKind, readObject),
      nodes_(scheduler, server, api::kNodes, readObject),
      podsByJob_(pods_.addIndex([](const Object& pod) {
        return pod.job.empty() ? Names() : Names(1, Key{pod.key.ns, pod.job}.text());
      })),
      podsByLabel_(pods_.addIndex(labelTermsOf)),
      agentsByName_(pods_.addIndex(
          [](const Object& pod) { return pod.isAgent ? Names(1, pod.key.name) : Names(); })) {}

void Objects::start() {
  for (auto* cache : {&pods_, &services_, &nodes_}) cache->start();
}

const kube::Cache<Object>* Objects::cacheOf(const api::Resource& kind) const {
  for (const auto* cache : {&pods_, &services_, &nodes_}) {
    if (cache->resource() == kind) return cache;
  }
  return nullptr;
}

std::vector<Objects::Pointer> Objects::cached(const api::Resource& kind,
                                              const Request& request) const {
  const kube::Cache<Object>& cache = *cacheOf(kind);
  std::vector<Pointer> found;
  const auto visit = [&](const Pointer& object) {
    if (!request.objects.matches(object->labels)) return;
    const StringMap fields{{"metadata.name", object->key.name},
                           {"metadata.namespace", object->key.ns}};
    if (request.fields.matches(fields)) found.push_back(object);
  };
  if (request.name != kEveryObject) {
    if (Pointer named = cache.find({request.ns, request.name})) found.push_back(std::move(named));
  } else if (request.ns.empty()) {
    cache.forEach(visit);
  } else if (kind == api::kPods) {
    for (const Pointer& pod : candidates(request.ns, request.objects)) visit(pod);
  } else {
    cache.forEachIn(request.ns, visit);
  }
  return found;
}

// Some pods of the namespace, in key order, among which are all that the selector matches.
std::vector<Objects::Pointer> Objects::candidates(const std::string& ns,
                                                  const LabelSelector& selector) const {
  for (const auto& [key, value] : selector.matchLabels) {
    if (!isGeneratedLabel(key)) return pods_.byIndex(podsByLabel_, labelTerm(ns, key, value));
  }
  for (const Requirement& each : selector.matchExpressions) {
    if (each.op != "In" || each.values.size() != 1 || isGeneratedLabel(each.key)) continue;
    return pods_.byIndex(podsByLabel_, labelTerm(ns, each.key, each.values.front()));
  }
  std::vector<Pointer> all;
  pods_.forEachIn(ns, [&](const Pointer& pod) { all.push_back(pod); });
  return all;
}

void Objects::select(const api::Resource& kind, const Request& request,
                     std::function<void(Result<Names>)> done) {
  if (request.name != kEveryObject) return done(Names(1, request.name));
  if (cacheOf(kind) != nullptr) {
    Names names;
    for (const Pointer& object : cached(kind, request)) names.push_back(object->key.name);
    return done(std::move(names));
  }
  const kube::Request list{.verb = kube::Verb::List,
                           .resource = kind,
                           .key = {request.ns},
                           .labelSelector = request.objectsText,
                           .resourceVersion = {"0"},
                           .timeout = std::chrono::seconds(10)};
  calls_.run([&](auto replied) { return server_.send(list, std::move(replied)); },
             [plural = kind.plural, done = std::move(done)](const kube::Reply& reply) {
               done(namesIn(reply, plural));
             });
}

Objects::Names Objects::podsOf(const api::Resource& kind, const Key& key) const {
  Names names;
  if (kind == api::kJobs) {
    for (const Pointer& pod : pods_.byIndex(podsByJob_, key.text())) names.push_back(pod->key.name);
  } else if (const Pointer service = services_.find(key); service && !service->selector.empty()) {
    const LabelSelector selector{service->selector};
    for (const Pointer& pod : candidates(key.ns, selector)) {
      if (selector.matches(pod->labels)) names.push_back(pod->key.name);
    }
  }
  return names;
}

bool Objects::mayHoldDevices(const Key& pod) const {
  const Pointer known = pods_.find(pod);
  return !known || !(known->ended || known->isAgent);
}

std::string Objects::nodeOfAgent(const std::string& name) const {
  // A pod that is named after a node must not move that node's GPUs to its own.
  if (nodes_.find({.name = name})) return {};
  const std::vector<Pointer> agents = pods_.byIndex(agentsByName_, name);
  return agents.size() == 1 ? agents.front()->node : "";
}

}  // namespace muster::endpoints::hpa
