#include <fmt/core.h>

#include <cmath>
#include <map>

#include "endpoints/metrics_api/backend.h"
#include "endpoints/router.h"
#include "rules/queries.h"

// metrics.k8s.io: the CPU and memory of pods and nodes.
namespace muster::endpoints::hpa {
namespace {

class UsageRequest : public std::enable_shared_from_this<UsageRequest> {
 public:
  UsageRequest(Backend& backend, Request request, net::Respond respond)
      : backend_(backend),
        request_(std::move(request)),
        respond_(std::move(respond)),
        ofPods_(request_.resource == api::kPods.plural),
        objects_(backend.objects.cached(ofPods_ ? api::kPods : api::kNodes, request_)) {}

  void start() {
    const rules::UsageRules& usage = *backend_.ruleSet.usage;
    for (const Objects::Pointer& object : objects_) {
      if (!object->ended) names_[object->key.ns].push_back(object->key.name);
    }
    open_ = 1;
    for (const auto& entry : names_) {
      ask(usage.cpu, "cpu", entry.first);
      ask(usage.memory, "memory", entry.first);
    }
    sendNext();
  }

 private:
  struct Step {
    const char* resource;
    rules::Asked asked;
    const rules::Template* query;
  };

  void ask(const rules::UsageRule& rule, const char* resource, const std::string& ns) {
    const auto label = [&](const api::Resource& kind) {
      const std::string found = rules::labelFor(rule.resources, kind, gpuKinds());
      return found.empty() ? net::lowerCase(kind.kind) : found;
    };
    const rules::Source source{.label = label(ofPods_ ? api::kPods : api::kNodes),
                               .nsLabel = ofPods_ ? label(api::kNamespaces) : ""};
    steps_.push_back({resource,
                      {source, ns, names_.at(ns), {}, ofPods_ ? rule.containerLabel : ""},
                      ofPods_ ? &rule.containerQuery : &rule.nodeQuery});
  }

  // A few steps run at once. If one fails, the request has its answer and the rest is dropped.
  void sendNext() {
    constexpr int kStepsAtOnce = 4;
    --open_;
    while (open_ < kStepsAtOnce && sent_ < steps_.size()) {
      const Step& step = steps_[sent_++];
      auto queries = rules::queriesFor(*step.query, step.asked);
      if (!queries) return respond_(fetchFailed(queries.error()));
      ++open_;
      backend_.fetch(*std::move(queries), respond_,
                     [self = shared_from_this(), &step](const Backend::Samples& samples) {
                       self->note(step, samples);
                       self->sendNext();
                     });
    }
    if (open_ == 0) finish();
  }

  void note(const Step& step, const Backend::Samples& samples) {
    const bool isMemory = std::string_view(step.resource) == "memory";
    for (const promql::Sample& each : samples) {
      if (each.value < 0) continue;
      const Key key{step.asked.ns, std::string(lookup(each.labels, step.asked.source.label))};
      const std::string container(lookup(each.labels, step.asked.containerLabel));
      // cAdvisor repeats the pod's total under no container's name.
      if (ofPods_ && container.empty()) continue;
      usage_[key][container][step.resource] =
          quantityText(isMemory ? std::round(each.value) : each.value);
    }
  }

  // Null unless each container has both values, since a part would pass for the whole.
  Json itemOf(const Object& object) {
    Json item;
    JsonArray containers;
    for (const auto& [name, values] : usage_[object.key]) {
      if (values.size() < 2) return nullptr;
      containers.push_back(JsonObject{{"name", name}, {"usage", values}});
    }
    if (containers.empty()) return nullptr;
    ensure(item, "metadata", "name") = object.key.name;
    if (ofPods_) ensure(item, "metadata", "namespace") = object.key.ns;
    ensure(item, "metadata", "creationTimestamp") = formatTime(object.created);
    ensure(item, "metadata", "labels") = muster::toJson(object.labels);
    ensure(item, "timestamp") = formatTime(backend_.loop.now());
    ensure(item, "window") = formatDuration(backend_.ruleSet.usage->window);
    if (ofPods_) {
      ensure(item, "containers") = std::move(containers);
    } else {
      ensure(item, "usage") = at(containers.front(), "usage");
    }
    return item;
  }

  void finish() {
    const std::string kind = ofPods_ ? "PodMetrics" : "NodeMetrics";
    JsonArray entries;
    for (const Objects::Pointer& object : objects_) {
      if (Json item = itemOf(*object); !item.is_null()) entries.push_back(std::move(item));
    }
    if (request_.name == kEveryObject) {
      return respond_(listAnswer(request_, kind + "List", std::move(entries)));
    }
    if (entries.empty()) {
      return respond_(
          failure(404, "NotFound",
                  fmt::format("there are no {} for {}", kind, request_.reading.key.text())));
    }
    ensure(entries.front(), "kind") = kind;
    ensure(entries.front(), "apiVersion") = request_.reading.group + "/" + request_.version;
    respond_({.body = serialize(entries.front())});
  }

  Backend& backend_;
  Request request_;
  net::Respond respond_;
  bool ofPods_;
  std::vector<Objects::Pointer> objects_;
  // By namespace.
  std::map<std::string, Objects::Names> names_;
  std::vector<Step> steps_;
  std::size_t sent_ = 0;
  int open_ = 0;
  // By object, then by container.
  std::map<Key, std::map<std::string, JsonObject>> usage_;
};

}  // namespace

void answerUsage(Backend& backend, const Request& request, const net::Respond& respond) {
  std::make_shared<UsageRequest>(backend, request, respond)->start();
}

}  // namespace muster::endpoints::hpa
