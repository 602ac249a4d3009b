#include "tests/simulation/server/model_server.h"

#include <fmt/format.h>

#include <stdexcept>

#include "base/patch.h"
#include "tests/simulation/server/filter.h"
#include "tests/simulation/server/kind_rules.h"

namespace muster::simulation {
namespace {

using kube::Reply;
using kube::Verb;

Reply conflict(std::string_view message) {
  return refusal(409, "Conflict", message);
}

Reply notFound(const kube::Request& request) {
  Reply reply = refusal(404, "NotFound", request.key.text() + " not found");
  Json status = *parseJson(reply.body);
  ensure(status, "details", "name") = request.key.name;
  ensure(status, "details", "kind") = request.resource.plural;
  reply.body = muster::serialize(status);
  return reply;
}

// Whether a precondition is given and does not hold.
bool contradicts(const Json& wanted, const std::string& actual) {
  return !asText(wanted).empty() && asText(wanted) != actual;
}

void copyMember(Json& target, const Json& source, std::string_view name) {
  if (at(source, name).is_null()) {
    eraseMember(target, name);
  } else {
    ensure(target, name) = at(source, name);
  }
}

// Puts back all that this kind of write cannot change.
Json confine(const Object& old, Json object, bool statusOnly) {
  if (statusOnly) {
    Json confined = old.json;
    copyMember(confined, object, "status");
    if (!isCustom(old.resource)) {
      copyMember(ensure(confined, "metadata"), at(object, "metadata"), "uid");
    }
    object = std::move(confined);
  } else {
    copyMember(object, old.json, "status");
  }
  Json& metadata = ensure(object, "metadata");
  for (const char* field : {"resourceVersion", "generation", "creationTimestamp",
                            "deletionTimestamp", "deletionGracePeriodSeconds"}) {
    copyMember(metadata, at(old.json, "metadata"), field);
  }
  if (at(metadata, "uid").is_null()) ensure(metadata, "uid") = old.meta.uid.text;
  return object;
}

bool nothingHoldsBack(const Json& object) {
  const Json& metadata = at(object, "metadata");
  return !at(metadata, "deletionTimestamp").is_null() &&
         items(at(metadata, "finalizers")).empty() &&
         numberIn(at(metadata, "deletionGracePeriodSeconds")) == 0;
}

// Only a pod that a kubelet must stop has a grace period.
std::int64_t graceFor(const Object& object, const Json& options) {
  if (!object.is(api::kPods) || asText(object.spec("nodeName")).empty()) return 0;
  const std::string_view phase = asText(object.status("phase"));
  if (phase == "Succeeded" || phase == "Failed") return 0;
  return asInteger(at(options, "gracePeriodSeconds"))
      .value_or(asInteger(object.spec("terminationGracePeriodSeconds")).value_or(30));
}

JsonArray finalizersForDeletion(const Object& object, std::string_view policy) {
  if (policy.empty() && object.meta.hasFinalizer("foregroundDeletion")) policy = "Foreground";
  // For compatibility, batch/v1 orphans unless it is told otherwise.
  if (policy.empty() && (object.meta.hasFinalizer("orphan") || object.is(api::kJobs))) {
    policy = "Orphan";
  }
  JsonArray finalizers;
  for (const std::string& name : object.meta.finalizers) {
    if (name != "orphan" && name != "foregroundDeletion") finalizers.emplace_back(name);
  }
  if (policy == "Orphan") finalizers.emplace_back("orphan");
  if (policy == "Foreground") finalizers.emplace_back("foregroundDeletion");
  return finalizers;
}

Json markedForDeletion(const Object& object, const Json& options, Time now) {
  Json marked = object.json;
  Json& metadata = ensure(marked, "metadata");
  ensure(metadata, "finalizers") =
      finalizersForDeletion(object, asText(at(options, "propagationPolicy")));
  std::chrono::seconds grace(graceFor(object, options));
  Time requested = now;
  if (object.deleting()) {
    // A second request can only shorten the grace.
    const std::chrono::seconds former(numberIn(at(metadata, "deletionGracePeriodSeconds")));
    requested = *object.meta.deletionTimestamp - former;
    grace = std::min(grace, former);
  } else {
    ensure(metadata, "generation") = object.meta.generation + 1;
  }
  ensure(metadata, "deletionTimestamp") = formatTime(requested + grace);
  ensure(metadata, "deletionGracePeriodSeconds") = grace.count();
  dropEmptyFields(object.resource, marked);
  return marked;
}

}  // namespace

Reply refusal(int code, std::string_view reason, std::string_view message) {
  const JsonObject status{{"kind", "Status"}, {"apiVersion", "v1"}, {"status", "Failure"},
                          {"reason", reason}, {"message", message}, {"code", code}};
  return {.code = code, .body = muster::serialize(status)};
}

Reply ModelServer::handle(const kube::Request& request, const std::string& user) {
  if (request.verb == Verb::List) return list(request);
  // Nothing reads events.
  if (request.resource == api::kEvents) return {.code = 201, .body = request.body};
  auto body = parseJson(request.body.empty() ? "{}" : request.body);
  if (!body) return refusal(400, "BadRequest", body.error().message);
  if (request.verb == Verb::Create) {
    if (request.resource.namespaced) ensure(*body, "metadata", "namespace") = request.key.ns;
    return insert(request.resource, *std::move(body), user);
  }
  if (request.verb == Verb::Apply &&
      !(isCustom(request.resource) && request.subresource == "status")) {
    throw std::logic_error("not modelled: apply, but to the status of a custom resource");
  }
  ObjectPtr old = find(request.resource, request.key);
  if (!old) return notFound(request);
  if (request.verb == Verb::Get) return {.code = 200, .body = old->text};
  if (request.verb == Verb::Delete) return erase(old, *body, user);
  return modify(request, std::move(old), *std::move(body), user);
}

Reply ModelServer::list(const kube::Request& request) {
  Page page{.revision = revision()};
  if (request.continueToken.empty()) {
    page.rest = all(request.resource);
    const Filter filter(request);
    std::erase_if(page.rest, [&](const ObjectPtr& object) { return !filter.matches(*object); });
  } else {
    page = pages_.at(std::stoul(request.continueToken));
    if (page.revision < compacted_) return refusal(410, "Expired", "the continue token is too old");
  }
  const auto size = std::ssize(page.rest);
  const auto end =
      page.rest.begin() + (request.limit > 0 && request.limit < size ? request.limit : size);
  std::vector<std::string_view> texts;
  for (auto item = page.rest.begin(); item != end; ++item) texts.emplace_back((*item)->text);
  const std::string token = end == page.rest.end() ? "" : std::to_string(pages_.size());
  Reply reply{.code = 200};
  reply.body = fmt::format(
      R"({{"apiVersion":"{}","kind":"{}List","metadata":{{"continue":"{}","resourceVersion":"{}"}},)"
      R"("items":[{}]}})",
      request.resource.apiVersion(), request.resource.kind, token, page.revision,
      fmt::join(texts, ","));
  if (!token.empty()) pages_.push_back({page.revision, {end, page.rest.end()}});
  return reply;
}

Reply ModelServer::insert(const api::Resource& resource, Json object, const std::string& user) {
  ensure(object, "apiVersion") = resource.apiVersion();
  ensure(object, "kind") = resource.kind;
  if (const auto allowed = callWebhook(resource, object, nullptr, user); !allowed) {
    return refusal(403, "Forbidden", allowed.error().message);
  }
  const Key key = api::readMetadata(object).key;
  if (find(resource, key)) return refusal(409, "AlreadyExists", key.text() + " already exists");
  Json& metadata = ensure(object, "metadata");
  ensure(metadata, "uid") = fmt::format("{:04x}-{}", clock_.random() & 0xffff, revision() + 1);
  ensure(metadata, "creationTimestamp") = formatTime(clock_.now());
  ensure(metadata, "generation") = 1;
  prepareNew(resource, object);
  dropEmptyFields(resource, object);
  return {.code = 201, .body = commit(nullptr, {resource, std::move(object)}, user, false)->text};
}

Reply ModelServer::modify(const kube::Request& request, ObjectPtr old, Json body,
                          const std::string& user) {
  if (contradicts(at(body, "metadata", "resourceVersion"), old->meta.resourceVersion.text())) {
    return conflict("the object has been modified");
  }
  if (request.verb == Verb::Update &&
      contradicts(at(body, "metadata", "uid"), old->meta.uid.text)) {
    return conflict("the UID in the precondition is not the object's");
  }
  Write write{.old = old, .user = user, .statusOnly = request.subresource == "status"};
  if (request.verb == Verb::Update) {
    write.object = std::move(body);
  } else if (request.verb == Verb::MergePatch) {
    write.object = old->json;
    applyMergePatch(write.object, body);
  } else {
    write.object = old->json;
    write.statusOwners = old->statusOwners;
    write.statusOwners->apply(request.fieldManager, ensure(write.object, "status"),
                              at(body, "status"));
  }
  return replace(std::move(write));
}

Reply ModelServer::replace(Write write) {
  const Object& old = *write.old;
  Json object = confine(old, std::move(write.object), write.statusOnly);
  if (!write.statusOnly) {
    if (const auto allowed = callWebhook(old.resource, object, &old.json, write.user); !allowed) {
      return refusal(403, "Forbidden", allowed.error().message);
    }
  }
  dropEmptyFields(old.resource, object);
  if (const auto valid = validateUpdate(old, object); !valid) {
    return refusal(422, "Invalid", valid.error().message);
  }
  Ownership owners = write.statusOwners.value_or(old.statusOwners);
  if (write.statusOnly && !write.statusOwners && isCustom(old.resource)) {
    owners.update(write.user, old.status(), at(object, "status"));
  }
  if (object == old.json && owners == old.statusOwners) return {.code = 200, .body = old.text};
  if (at(object, "spec") != old.spec()) {
    ensure(object, "metadata", "generation") = old.meta.generation + 1;
  }
  if (nothingHoldsBack(object)) {
    // The write is never stored, so its reply has the version from before it.
    commitRemoval(write.old, write.user);
    return {.code = 200, .body = muster::serialize(object)};
  }
  Object next{
      .resource = old.resource, .json = std::move(object), .statusOwners = std::move(owners)};
  return {.code = 200, .body = commit(write.old, std::move(next), write.user, false)->text};
}

Reply ModelServer::erase(const ObjectPtr& old, const Json& options, const std::string& user) {
  if (contradicts(at(options, "preconditions", "uid"), old->meta.uid.text) ||
      contradicts(at(options, "preconditions", "resourceVersion"),
                  old->meta.resourceVersion.text())) {
    return conflict("a precondition does not hold");
  }
  Json marked = markedForDeletion(*old, options, clock_.now());
  const bool goes = nothingHoldsBack(marked);
  if (goes && !old->is(api::kPods)) {
    commitRemoval(old, user);
    return {.code = 200, .body = R"({"kind":"Status","apiVersion":"v1","status":"Success"})"};
  }
  ObjectPtr stored = old;
  if (marked != old->json) {
    Object next{
        .resource = old->resource, .json = std::move(marked), .statusOwners = old->statusOwners};
    stored = commit(old, std::move(next), user, false);
  }
  return {.code = 200, .body = (goes ? commitRemoval(stored, user) : stored)->text};
}

Result<> ModelServer::callWebhook(const api::Resource& resource, Json& object, const Json* old,
                                  const std::string& user) const {
  const auto webhook = webhooks_.find(resource.plural);
  return webhook == webhooks_.end() ? Result<>() : webhook->second(object, old, user);
}

ObjectPtr ModelServer::commit(const ObjectPtr& before, Object next, const std::string& user,
                              bool removed) {
  next.revision = revision() + 1;
  next.created = before ? before->created : next.revision;
  ensure(next.json, "metadata", "resourceVersion") = std::to_string(next.revision);
  next.meta = api::readMetadata(next.json);
  next.text = muster::serialize(next.json);
  auto stored = std::make_shared<const Object>(std::move(next));
  history_.push_back({before, stored, removed, user});
  if (removed) {
    objects_[stored->resource.plural].erase(stored->meta.key);
    byUid_.erase(stored->meta.uid);
  } else {
    objects_[stored->resource.plural][stored->meta.key] = stored;
    byUid_[stored->meta.uid] = stored;
  }
  for (const auto& listener : listeners_) listener(history_.back());
  return stored;
}

ObjectPtr ModelServer::commitRemoval(const ObjectPtr& object, const std::string& user) {
  return commit(object, {object->resource, object->json}, user, true);
}

void ModelServer::setWebhook(const api::Resource& resource, Webhook webhook) {
  webhooks_[resource.plural] = std::move(webhook);
}

bool ModelServer::create(const api::Resource& resource, Json object, const std::string& user) {
  return insert(resource, std::move(object), user).ok();
}

bool ModelServer::edit(const Object& object, const std::string& user,
                       const std::function<void(Json&)>& change) {
  Write write{.old = find(object.meta.uid), .user = user};
  if (!write.old) return false;
  change(write.object = write.old->json);
  return replace(std::move(write)).ok();
}

bool ModelServer::editStatus(const Object& object, const std::string& user,
                             const std::function<void(Json&)>& change) {
  Write write{.old = find(object.meta.uid), .user = user, .statusOnly = true};
  if (!write.old) return false;
  change(ensure(write.object = write.old->json, "status"));
  return write.object == write.old->json || replace(std::move(write)).ok();
}

bool ModelServer::remove(const Object& object, const std::string& user,
                         std::string_view propagation, std::optional<int> grace) {
  Json options;
  ensure(options, "propagationPolicy") = propagation;
  if (grace) ensure(options, "gracePeriodSeconds") = *grace;
  const ObjectPtr current = find(object.meta.uid);
  return current && erase(current, options, user).ok();
}

ObjectPtr ModelServer::find(const api::Resource& resource, const Key& key) const {
  const auto kind = objects_.find(resource.plural);
  if (kind == objects_.end()) return nullptr;
  const auto found = kind->second.find(key);
  return found == kind->second.end() ? nullptr : found->second;
}

ObjectPtr ModelServer::find(const Uid& uid) const {
  const auto found = byUid_.find(uid);
  return found == byUid_.end() ? nullptr : found->second;
}

std::vector<ObjectPtr> ModelServer::all(const api::Resource& resource) const {
  std::vector<ObjectPtr> found;
  if (const auto kind = objects_.find(resource.plural); kind != objects_.end()) {
    for (const auto& [key, object] : kind->second) found.push_back(object);
  }
  return found;
}

std::vector<ObjectPtr> ModelServer::dependentsOf(const Uid& owner) const {
  std::vector<ObjectPtr> found;
  for (const auto& [uid, object] : byUid_) {
    for (const api::OwnerReference& reference : object->meta.ownerReferences) {
      if (reference.uid == owner) found.push_back(object);
    }
  }
  return found;
}

void ModelServer::onChange(std::function<void(const Change&)> listener) {
  listeners_.push_back(std::move(listener));
}

void ModelServer::compact() {
  compacted_ = revision();
}

}  // namespace muster::simulation
