#include "endpoints/reviews.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "api/budget.h"
#include "api/conversion.h"
#include "api/own_account.h"
#include "api/review.h"
#include "api/well_known.h"
#include "base/encoding.h"
#include "base/patch.h"
#include "endpoints/router.h"
#include "jobs/admission.h"
#include "jobs/parts.h"
#include "jobs/registry.h"
#include "jobs/submitter.h"
#include "multikueue/managed_by.h"

namespace muster::endpoints {
namespace {

constexpr std::size_t kMostRefusals = 10;

jobs::Verdict reviewOwnKind(const Json& request, Json& object, const api::Config& config) {
  const Json& old = at(request, "oldObject");
  api::Change change = old.is_null() ? api::Change::Create : api::Change::Update;
  if (asText(at(request, "subResource")) == "status") change = api::Change::UpdateStatus;
  api::applyDefaults(object, change, config);
  const api::Findings findings = api::validate(object, old, change);
  jobs::Verdict verdict;
  for (const api::FieldError& error : findings.errors) verdict.refusals.push_back(error.text());
  for (const api::FieldError& field : findings.unsupported) {
    verdict.warnings.push_back(fmt::format("{} is unsupported: {}", field.path, field.reason));
  }
  const std::string_view plural = asText(at(request, "resource", "resource"));
  if (plural == api::kWorkloads.plural && change != api::Change::UpdateStatus &&
      asText(at(request, "userInfo", "username")) != api::ownUserName(config.ns)) {
    jobs::keepSubmitter(object, old.is_null() ? nullptr : &old);
  }
  if (plural == api::kClusterQueues.plural && config.settings.usage.interval == Duration(0)) {
    const auto budgets = api::readBudgets(api::readMetadata(object));
    if (budgets && !budgets->empty())
      verdict.warnings.emplace_back("budgets have no effect while usage.interval is 0s");
  }
  return verdict;
}

// An error if the answer depends on something that the caches do not hold yet.
Result<jobs::Verdict> reviewJob(const Json& request, Json& object, const api::Config& config,
                                const controllers::DefaultQueueNamespaces* defaultQueues,
                                const controllers::Lineage& lineage,
                                const controllers::DispatchingQueues* dispatching, bool asPart) {
  std::vector<api::Resource> kinds = jobs::enabledKinds(config);
  kinds.push_back(api::kPods);
  const auto kind = std::ranges::find_if(kinds, [&](const api::Resource& each) {
    return each.group == asText(at(request, "resource", "group")) &&
           each.plural == asText(at(request, "resource", "resource"));
  });
  if (kind == kinds.end()) return jobs::Verdict();
  const Json& old = at(request, "oldObject");
  api::ObjectMeta metadata = api::readMetadata(object);
  metadata.key.ns = asText(at(request, "namespace"));
  const std::optional<bool> covered =
      *kind == api::kPods ? lineage.coversPod(metadata) : lineage.covers(metadata);
  if (!covered && old.is_null()) return Error{"muster has not seen this object's owner yet"};
  const bool labelled = !lookup(metadata.labels, api::labels::kQueueName).empty();
  if (!labelled && defaultQueues == nullptr && (asPart || covered == false)) {
    return Error{"muster is starting and has not listed the LocalQueues"};
  }
  // Until the webhook configuration exempts muster, its starts arrive here and must not be held.
  const std::string_view user = asText(at(request, "userInfo", "username"));
  const bool own = user == api::ownUserName(config.ns);
  const jobs::ReviewContext context{
      .config = config,
      .namespaceHasDefaultQueue =
          defaultQueues != nullptr && defaultQueues->contains(metadata.key.ns),
      .ownWrite = own,
      .covered = covered != false,
      .user = user};
  const Json* before = old.is_null() ? nullptr : &old;
  jobs::Verdict verdict = asPart ? jobs::reviewPart(*kind, object, before, context)
                                 : jobs::review(*kind, object, before, context);
  if (before == nullptr && dispatching != nullptr && !context.covered) {
    const std::string queue(asText(at(object, "metadata", "labels", api::labels::kQueueName)));
    if (dispatching->contains({metadata.key.ns, queue})) multikueue::delegate(*kind, object);
  }
  jobs::recordSubmitter(*kind, object, before, user, config);
  return verdict;
}

std::string joinRefusals(const std::vector<std::string>& refusals) {
  std::string text = refusals.front();
  for (std::size_t i = 1; i < std::min(refusals.size(), kMostRefusals); ++i) {
    text += "; " + refusals[i];
  }
  if (refusals.size() <= kMostRefusals) return text;
  return fmt::format("{}; and {} more", text, refusals.size() - kMostRefusals);
}

JsonObject admissionResponse(const jobs::Verdict& verdict, const Json& before, const Json& after) {
  JsonObject response{{"allowed", verdict.refusals.empty()}};
  if (!verdict.warnings.empty()) {
    response["warnings"] = JsonArray(verdict.warnings.begin(), verdict.warnings.end());
  }
  if (!verdict.refusals.empty()) {
    response["status"] = failureStatus(403, "Forbidden", joinRefusals(verdict.refusals));
  } else if (JsonArray patch = jsonPatchBetween(before, after); !patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = encodeBase64(serialize(std::move(patch)));
  }
  return response;
}

bool isReview(const Json& review, std::string_view kind) {
  return asText(at(review, "kind")) == kind && at(review, "request", "uid").is_string();
}

net::ServerResponse notAReview(std::string_view kind) {
  return failure(400, "BadRequest", fmt::format("the body must be a {} with a request", kind));
}

net::ServerResponse reviewReply(const Json& review, JsonObject response) {
  response["uid"] = at(review, "request", "uid");
  JsonObject reply({{"apiVersion", at(review, "apiVersion")}, {"kind", at(review, "kind")}},
                   response.storage());
  reply["response"] = std::move(response);
  return {.body = serialize(std::move(reply))};
}

net::ServerResponse answerWrite(const Json& review, const api::Config& config,
                                const controllers::DefaultQueueNamespaces* defaultQueues,
                                const controllers::Lineage& lineage,
                                const controllers::DispatchingQueues* dispatching, bool asPart) {
  if (!isReview(review, "AdmissionReview")) return notAReview("AdmissionReview");
  const Json& request = at(review, "request");
  const Json& given = at(request, "object");
  if (!given.is_object()) return reviewReply(review, {{"allowed", true}});

  Json object = given;
  const bool ownKind = asText(at(request, "resource", "group")) == api::kWorkloads.group;
  const Result<jobs::Verdict> verdict =
      ownKind ? reviewOwnKind(request, object, config)
              : reviewJob(request, object, config, defaultQueues, lineage, dispatching, asPart);
  // A failed call, unlike a refusal, leaves the outcome to the webhook's failure policy.
  if (!verdict) {
    return failure(503, "ServiceUnavailable", verdict.error().message + "; try again shortly");
  }
  return reviewReply(review, admissionResponse(*verdict, given, object));
}

}  // namespace

net::ServerResponse answerAdmissionReview(const Json& review, const api::Config& config,
                                          const controllers::DefaultQueueNamespaces* defaultQueues,
                                          const controllers::Lineage& lineage,
                                          const controllers::DispatchingQueues* dispatching) {
  return answerWrite(review, config, defaultQueues, lineage, dispatching, false);
}

net::ServerResponse answerPartReview(const Json& review, const api::Config& config,
                                     const controllers::DefaultQueueNamespaces* defaultQueues,
                                     const controllers::Lineage& lineage,
                                     const controllers::DispatchingQueues* dispatching) {
  return answerWrite(review, config, defaultQueues, lineage, dispatching, true);
}

net::ServerResponse answerConversionReview(Json review) {
  if (!isReview(review, "ConversionReview") || !at(review, "request", "objects").is_array()) {
    return notAReview("ConversionReview");
  }
  JsonArray objects = std::move(ensure(review, "request", "objects").get_array());
  // In the review's own storage, so that the objects are moved and not copied.
  JsonObject response(review.storage());
  response["result"] = JsonObject{{"status", "Success"}};
  for (Json& object : objects) {
    const auto converted = api::convert(object, asText(at(review, "request", "desiredAPIVersion")));
    if (converted) continue;
    response["result"] = failureStatus(400, "BadRequest", converted.error().message);
    return reviewReply(review, std::move(response));
  }
  response["convertedObjects"] = std::move(objects);
  return reviewReply(review, std::move(response));
}

}  // namespace muster::endpoints
