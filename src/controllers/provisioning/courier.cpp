#include "controllers/provisioning/courier.h"

#include <fmt/core.h>

#include "api/well_known.h"

namespace muster::controllers::provisioning {
namespace {

bool landed(const kube::Outcome& outcome) {
  return outcome.kind == kube::Outcome::Kind::Done;
}

Result<Json> creationResult(const api::Resource& resource, const Key& key,
                            const kube::Outcome& outcome) {
  if (landed(outcome)) return outcome.object;
  return Error{fmt::format("Cannot create {} {}: {}", resource.kind, key.name, outcome.message)};
}

}  // namespace

void Courier::place(Order order, Done done) {
  if (order.templates.empty()) {
    const Key key = api::readMetadata(order.request).key;
    return send(kube::Verb::Create, api::kProvisioningRequests, key, order.request,
                [key, done = std::move(done)](const kube::Outcome& outcome) {
                  done(creationResult(api::kProvisioningRequests, key, outcome));
                });
  }
  const Json next = std::move(order.templates.back());
  order.templates.pop_back();
  createTemplate(
      next, [this, order = std::move(order), done = std::move(done)](const Result<Json>& created) {
        return created ? place(order, done) : done(created);
      });
}

void Courier::createTemplate(const Json& wanted, const Done& done) {
  const Key key = api::readMetadata(wanted).key;
  send(kube::Verb::Create, api::kPodTemplates, key, wanted,
       [this, key, wanted, done](const kube::Outcome& created) {
         if (created.code != 409) return done(creationResult(api::kPodTemplates, key, created));
         send(kube::Verb::Get, api::kPodTemplates, key, nullptr,
              [this, key, wanted, done](const kube::Outcome& found) {
                if (found.code == 404) return createTemplate(wanted, done);
                if (!landed(found)) return done(creationResult(api::kPodTemplates, key, found));
                replaceLeftover(wanted, found.object, done);
              });
       });
}

// One that has passed to an earlier request cannot be used: the garbage collector is after it.
void Courier::replaceLeftover(const Json& wanted, const Json& found, const Done& done) {
  const api::ObjectMeta ours = api::readMetadata(wanted);
  const api::ObjectMeta theirs = api::readMetadata(found);
  if (!theirs.labels.contains(api::provisioning::kManagedLabel) || theirs.deletionTimestamp) {
    return done(Error{"Cannot create PodTemplate " + ours.key.name + ": another has that name"});
  }
  if (theirs.ownerReferences == ours.ownerReferences &&
      lookup(theirs.annotations, kReservationMark) == lookup(ours.annotations, kReservationMark)) {
    return done(found);
  }
  Json options;
  ensure(options, "preconditions", "uid") = theirs.uid.text;
  send(kube::Verb::Delete, api::kPodTemplates, ours.key, options,
       [this, key = ours.key, wanted, done](const kube::Outcome& deleted) {
         if (landed(deleted) || deleted.code == 404) return createTemplate(wanted, done);
         done(creationResult(api::kPodTemplates, key, deleted));
       });
}

void Courier::handOver(std::shared_ptr<const api::ProvisioningRequest> request, Done done,
                       std::size_t from) {
  if (from == request->spec.podSets.size()) return done(Json());
  const Key key{request->metadata.key.ns, request->spec.podSets[from].podTemplateRef.name};
  const Answer next = [this, request, done = std::move(done), from,
                       key](const kube::Outcome& outcome) {
    if (landed(outcome) || outcome.code == 404) return handOver(request, done, from + 1);
    done(Error{fmt::format("Cannot pass on PodTemplate {}: {}", key.name, outcome.message)});
  };
  send(kube::Verb::Get, api::kPodTemplates, key, nullptr,
       [this, request = std::move(request), key, next](const kube::Outcome& found) {
         const api::ObjectMeta meta = api::readMetadata(found.object);
         const api::OwnerReference* owner = meta.controller();
         if (owner == nullptr || owner->uid != request->metadata.controller()->uid)
           return next(found);
         Json patch;
         ensure(patch, "metadata") = JsonObject{
             {"uid", meta.uid.text},
             {"resourceVersion", meta.resourceVersion.text()},
             {"ownerReferences", api::ownedBy(api::kProvisioningRequests, request->metadata)}};
         send(kube::Verb::MergePatch, api::kPodTemplates, key, patch, next);
       });
}

void Courier::send(kube::Verb verb, const api::Resource& resource, const Key& key, const Json& body,
                   Answer answer) {
  const bool changes = verb == kube::Verb::Create || verb == kube::Verb::MergePatch;
  writer_.submit({.request = {.verb = verb,
                              .resource = resource,
                              .key = key,
                              .body = body.is_null() ? "" : serialize(body),
                              .fieldManager = changes ? api::kFieldManager : ""},
                  .lane = key.ns,
                  .done = std::move(answer)});
}

}  // namespace muster::controllers::provisioning
