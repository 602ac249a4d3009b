#include "controllers/runtime/object_writer.h"

#include <algorithm>

#include "api/well_known.h"
#include "net/log.h"

namespace muster::controllers {

Intent finalizerIntent(const api::ObjectMeta& object, bool wanted) {
  Intent intent;
  JsonArray& names = ensure(intent.body, "metadata", "finalizers").emplace_array();
  for (const std::string& name : object.finalizers) {
    if (name != api::kResourceInUseFinalizer) names.emplace_back(name);
  }
  if (wanted) names.emplace_back(api::kResourceInUseFinalizer);
  return intent;
}

void ObjectWriter::write(const api::ObjectMeta& object, Intent intent) {
  State& state = states_[object.key];
  if (state.inFlight) return;
  const std::string target =
      fmt::format("{}/{}", static_cast<int>(intent.verb), intent.subresource);
  const std::string attempt = fmt::format("{}/{}/{}", target, static_cast<int>(intent.writeClass),
                                          object.resourceVersion.text());
  const Instant notBefore =
      attempt == state.failedAttempt ? std::max(state.retryAt, state.restUntil) : state.restUntil;
  const Duration wait = notBefore - context_.scheduler.monotonic();
  // The writer replaces only a write to the same subresource by the same manager.
  if (state.queued && (wait > Duration(0) || !state.attempt.starts_with(target + "/"))) {
    context_.writer.withdraw(resource_, object.key);
    state.queued = false;
  }
  if (wait > Duration(0)) return queue_.addAfter(object.key, wait);

  Overflow::Place place;
  if (intent.writeClass == kube::WriteClass::Reason) {
    place = state.queued ? reasons_.force(object.key) : reasons_.enter(object.key);
    if (!place) {
      if (state.backoff.failures() == 0) settle(object.key);
      return;
    }
  }

  state.attempt = attempt;
  state.queued = true;
  kube::Write write{.request = requestFor(object, intent),
                    .writeClass = intent.writeClass,
                    .lane = object.key.ns,
                    .repeatable = false};
  write.sending = [this, key = object.key, place, sending = std::move(intent.sending)] {
    State& sent = states_[key];
    sent.queued = false;
    sent.inFlight = true;
    if (sending) sending();
  };
  const api::ObjectMeta identity{object.key, object.uid, object.resourceVersion};
  write.done = [this, identity, intent = std::move(intent)](const kube::Outcome& outcome) {
    finish(identity, intent, outcome);
  };
  context_.writer.submit(std::move(write));
}

void ObjectWriter::settle(const Key& key) {
  const auto found = states_.find(key);
  if (found == states_.end() || found->second.inFlight) return;
  const Instant restUntil = found->second.restUntil;
  forget(key);
  if (restUntil > context_.scheduler.monotonic()) states_[key].restUntil = restUntil;
}

void ObjectWriter::withdraw(const Key& key) {
  const auto found = states_.find(key);
  if (found == states_.end() || !std::exchange(found->second.queued, false)) return;
  context_.writer.withdraw(resource_, key);
}

void ObjectWriter::forget(const Key& key) {
  const auto found = states_.find(key);
  if (found == states_.end() || found->second.inFlight) return;
  if (found->second.queued) context_.writer.withdraw(resource_, key);
  states_.erase(found);
}

bool ObjectWriter::wasIgnored(const api::ObjectMeta& object) const {
  const auto found = states_.find(object.key);
  return found != states_.end() && found->second.ignoredAt == object.resourceVersion;
}

kube::Request ObjectWriter::requestFor(const api::ObjectMeta& object, Intent& intent) const {
  Json body = std::move(intent.body);
  const bool applies = intent.verb == kube::Verb::Apply;
  Json& conditions = ensure(body, intent.verb == kube::Verb::Delete ? "preconditions" : "metadata");
  ensure(conditions, "uid") = object.uid.text;
  ensure(conditions, "resourceVersion") = object.resourceVersion.text();
  if (applies) {
    ensure(body, "apiVersion") = resource_.apiVersion();
    ensure(body, "kind") = resource_.kind;
    ensure(body, "metadata", "name") = object.key.name;
    if (resource_.namespaced) ensure(body, "metadata", "namespace") = object.key.ns;
  }
  return {.verb = intent.verb,
          .resource = resource_,
          .key = object.key,
          .subresource = intent.subresource,
          .body = serialize(body),
          .fieldManager = applies ? api::kAdmissionFieldManager : api::kFieldManager};
}

void ObjectWriter::finish(const api::ObjectMeta& object, const Intent& intent,
                          const kube::Outcome& outcome) {
  const bool done = outcome.kind == kube::Outcome::Kind::Done;
  const bool changed = done && absorb(object, intent, outcome);
  const Instant now = context_.scheduler.monotonic();
  State& state = states_[object.key];
  state.inFlight = false;
  if (changed) {
    state = {.restUntil = rest_ > Duration(0) ? now + rest_ : Instant()};
  } else {
    state.failedAttempt = state.attempt;
    state.retryAt = now + state.backoff.fail();
    if (done) state.ignoredAt = object.resourceVersion;
  }
  if (done) {
    for (const api::Event& event : intent.events) context_.events.record(resource_, object, event);
  } else {
    report(object, outcome, state.backoff.failures());
  }
  if (intent.done) intent.done(outcome);
  queue_.add(object.key);
}

bool ObjectWriter::absorb(const api::ObjectMeta& object, const Intent& intent,
                          const kube::Outcome& outcome) {
  const Json& metadata = at(outcome.object, "metadata");
  // A pod outlasts its last finalizer by its grace period.
  const bool finalized =
      items(at(metadata, "finalizers")).empty() &&
      asInteger(at(metadata, "deletionGracePeriodSeconds")).value_or(0) == 0 &&
      (intent.verb == kube::Verb::Delete || !at(metadata, "deletionTimestamp").is_null());
  if (finalized) {
    observeGone_(object.key, object.uid);
    return true;
  }
  observe_(outcome.object);
  return asText(at(metadata, "resourceVersion")) != object.resourceVersion.text();
}

void ObjectWriter::report(const api::ObjectMeta& object, const kube::Outcome& outcome,
                          int failures) {
  const std::string name = resource_.kind + " " + object.key.text();
  if (outcome.code != 409 && outcome.code != 404) {
    log::warning("cannot write {}, and will try again: {}", name, outcome.message);
    if (outcome.kind == kube::Outcome::Kind::Refused && outcome.code != 0 && outcome.code != 429) {
      context_.events.record(resource_, object, {"WriteRefused", outcome.message, true});
    }
    return;
  }
  log::debug("{} has changed since it was read: {}", name, outcome.message);
  // The watch normally brings the newer version before the first retry.
  if (failures < 2) return;
  context_.reader.read("refresh " + name, {.resource = resource_, .key = object.key},
                       [this, object](const Result<Json>& current) {
                         if (!current) return;
                         if (current->is_null()) return observeGone_(object.key, object.uid);
                         observe_(*current);
                       });
}

}  // namespace muster::controllers
