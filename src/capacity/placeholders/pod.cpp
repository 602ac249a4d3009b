#include "capacity/placeholders/pod.h"

#include <fmt/core.h>

#include "base/encoding.h"
#include "fit/created_pod.h"
#include "fit/matching.h"

namespace muster::capacity::placeholders {
namespace {

using api::provisioning::kPlaceholderLabel;
using api::provisioning::kPlaceholderSetLabel;

constexpr const char* kRequiredTerms = "requiredDuringSchedulingIgnoredDuringExecution";

void appendItem(Json& list, Json item) {
  (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(item));
}

// A placeholder has none of the job's labels, or Services would send it traffic. So each rule about
// the gang's own pods becomes one about their placeholders.
class RuleRewriter {
 public:
  RuleRewriter(const Uid& request, std::size_t set, std::span<const api::PodViewPtr> pods)
      : request_(request), set_(set) {
    pods_.reserve(pods.size());
    for (const auto& pod : pods) pods_.push_back(fit::createdPod(*pod, {}, {}, request.text));
  }

  void rewrite(Json& spec) const {
    const api::PodConstraints& rules = *pods_[set_]->constraints;
    rewriteAffinity(spec, "podAffinity", rules.affinity, false);
    rewriteAffinity(spec, "podAntiAffinity", rules.antiAffinity, true);
    rewriteSpread(spec, rules.spread);
  }

 private:
  // Null if the rule is about none of the gang's pods.
  template <class Selects>
  Json aboutPlaceholders(Json rule, Selects selects) const {
    JsonArray sets;
    for (std::size_t other = 0; other < pods_.size(); ++other) {
      if (selects(*pods_[other])) sets.emplace_back(std::to_string(other));
    }
    if (sets.empty()) return nullptr;
    Json& selector = ensure(rule, "labelSelector") = nullptr;
    ensure(selector, "matchLabels", kPlaceholderLabel) = request_.text;
    appendItem(ensure(selector, "matchExpressions"),
               JsonObject{{"key", kPlaceholderSetLabel}, {"operator", "In"}, {"values", sets}});
    for (const char* field : {"matchLabelKeys", "mismatchLabelKeys"})
      rule.get_object().erase(field);
    return rule;
  }

  void rewriteAffinity(Json& spec, const char* kind, const std::vector<api::PodAffinityTerm>& terms,
                       bool repels) const {
    const JsonArray given = items(at(spec, "affinity", kind, kRequiredTerms));
    if (!at(spec, "affinity", kind).is_null()) ensure(spec, "affinity").get_object().erase(kind);
    for (std::size_t i = 0; i < std::min(terms.size(), given.size()); ++i) {
      const Json own = aboutPlaceholders(given[i], [&](const api::PodView& other) {
        return fit::selectsPod(terms[i], *pods_[set_], other, catalog_);
      });
      Json& list = ensure(spec, "affinity", kind, kRequiredTerms);
      // It also keeps away from other jobs' pods, unless the job's own labels narrowed the term.
      if (own.is_null() || (repels && terms[i].matchLabelKeys.empty())) appendItem(list, given[i]);
      if (!own.is_null()) appendItem(list, own);
    }
  }

  void rewriteSpread(Json& spec, const std::vector<api::SpreadConstraint>& hard) const {
    constexpr const char* kField = "topologySpreadConstraints";
    const JsonArray given = items(at(spec, kField));
    spec.get_object().erase(kField);
    auto rule = hard.begin();
    for (const Json& constraint : given) {
      if (rule == hard.end() || at(constraint, "whenUnsatisfiable") == "ScheduleAnyway") continue;
      const Json own = aboutPlaceholders(constraint, [&](const api::PodView& other) {
        return fit::selectsPod(*rule, *pods_[set_], other);
      });
      appendItem(ensure(spec, kField), own.is_null() ? constraint : own);
      ++rule;
    }
  }

  const Uid& request_;
  std::size_t set_;
  std::vector<api::PodViewPtr> pods_;
  fit::Catalog catalog_;
};

// One container takes all that the pod's containers would. A RuntimeClass adds its overhead later.
Json pauseContainer(const api::PodView& pod, const Json& fields, const std::string& image) {
  Json container = JsonObject{{"name", "pause"}, {"image", image}};
  api::PodShape shape = *pod.shape;
  shape.overhead.clear();
  std::string problem;
  for (const auto& [resource, amount] : fit::podRequests(shape, {}, problem)) {
    if (amount.sign() <= 0) continue;
    for (const char* list : {"requests", "limits"}) {
      ensure(container, "resources", list, resource) = amount.text();
    }
  }
  for (const Json& claim : items(at(fields, "resourceClaims"))) {
    appendItem(ensure(container, "resources", "claims"), JsonObject{{"name", at(claim, "name")}});
  }
  for (const api::HostPort& port : pod.constraints->hostPorts) {
    appendItem(ensure(container, "ports"), JsonObject{{"containerPort", port.port},
                                                      {"hostPort", port.port},
                                                      {"hostIP", port.ip},
                                                      {"protocol", port.protocol}});
  }
  // What the restricted Pod Security level demands.
  Json& security = ensure(container, "securityContext");
  security = JsonObject{{"allowPrivilegeEscalation", false},
                        {"readOnlyRootFilesystem", true},
                        {"runAsNonRoot", true}};
  appendItem(ensure(security, "capabilities", "drop"), "ALL");
  ensure(security, "seccompProfile", "type") = "RuntimeDefault";
  return container;
}

Json placeholderMetadata(const api::ObjectMeta& request, std::size_t set) {
  Json metadata = JsonObject{{"namespace", request.key.ns}};
  ensure(metadata, "labels", kPlaceholderLabel) = request.uid.text;
  ensure(metadata, "labels", kPlaceholderSetLabel) = std::to_string(set);
  Json& annotations = ensure(metadata, "annotations");
  ensure(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict") = "false";
  ensure(annotations, "karpenter.sh/do-not-disrupt") = "true";
  const api::OwnerReference* owner = request.controller();
  if (owner != nullptr && owner->kind == api::kWorkloads.kind) {
    ensure(annotations, api::provisioning::kPlaceholderForAnnotation) = owner->name;
  }
  ensure(metadata, "ownerReferences") = api::ownedBy(api::kProvisioningRequests, request);
  return metadata;
}

}  // namespace

Json schedulingFields(const Json& spec) {
  Json fields = JsonObject();
  for (const char* name :
       {"affinity", "imagePullSecrets", "nodeName", "nodeSelector", "resourceClaims",
        "runtimeClassName", "schedulerName", "tolerations", "topologySpreadConstraints"}) {
    if (!at(spec, name).is_null()) ensure(fields, name) = at(spec, name);
  }
  // kube-scheduler heeds a claim that no container mounts.
  for (const Json& volume : items(at(spec, "volumes"))) {
    if (!at(volume, "persistentVolumeClaim").is_null() || !at(volume, "ephemeral").is_null()) {
      appendItem(ensure(fields, "volumes"), volume);
    }
  }
  return fields;
}

Json makePod(const api::ProvisioningRequest& request, std::size_t set, const Json& fields,
             std::span<const api::PodViewPtr> pods, const api::PlaceholderSettings& settings) {
  Json spec = members(fields);
  RuleRewriter(request.metadata.uid, set, pods).rewrite(spec);
  appendItem(ensure(spec, "containers"), pauseContainer(*pods[set], fields, settings.image));
  ensure(spec, "priorityClassName") = settings.priorityClassName;
  ensure(spec, "terminationGracePeriodSeconds") = 0;
  ensure(spec, "automountServiceAccountToken") = false;
  ensure(spec, "enableServiceLinks") = false;
  return JsonObject{{"apiVersion", "v1"},
                    {"kind", api::kPods.kind},
                    {"metadata", placeholderMetadata(request.metadata, set)},
                    {"spec", std::move(spec)}};
}

std::string podName(const api::ObjectMeta& request, std::size_t set, int number) {
  return fmt::format("placeholder-{}-{}-{}", sha1Hex(request.uid.text).substr(0, 10), set, number);
}

const Uid* requestOf(const api::ClusterPod& pod) {
  const api::OwnerReference* owner = pod.metadata.controller();
  const bool owned = owner != nullptr && owner->kind == api::kProvisioningRequests.kind;
  return owned && lookup(pod.view->labels, kPlaceholderLabel) == owner->uid.text ? &owner->uid
                                                                                 : nullptr;
}

}  // namespace muster::capacity::placeholders
