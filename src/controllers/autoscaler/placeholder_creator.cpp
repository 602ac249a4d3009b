#include "controllers/autoscaler/placeholder_creator.h"

#include "api/well_known.h"
#include "net/log.h"

namespace muster::controllers::autoscaler {

void PlaceholderCreator::keepOnly(const Creations& creations) {
  std::map<Uid, std::set<Key>> wanted;
  for (const auto& creation : creations) {
    wanted[creation.request].insert(creation.keys.begin(), creation.keys.end());
  }
  for (auto entry = batches_.begin(); entry != batches_.end();) {
    Batch& batch = entry->second;
    const auto keys = wanted.find(entry->first);
    std::erase_if(batch.queued, [&](const Key& key) {
      if (keys != wanted.end() && keys->second.contains(key) && !batch.resting) return false;
      context_.writer.withdraw(api::kPods, key);
      return true;
    });
    entry = keys == wanted.end() && batch.sent.empty() ? batches_.erase(entry) : std::next(entry);
  }
}

void PlaceholderCreator::create(const Creations& creations) {
  for (const auto& creation : creations) {
    Batch& batch = batches_[creation.request];
    for (const Key& key : creation.keys) {
      const bool probing =
          batch.backoff.failures() > 0 && !(batch.queued.empty() && batch.sent.empty());
      if (batch.resting || probing) break;
      if (!batch.queued.contains(key) && !batch.sent.contains(key)) send(batch, key, creation.pod);
    }
  }
}

std::map<Uid, std::string> PlaceholderCreator::refusals() const {
  std::map<Uid, std::string> refusals;
  for (const auto& [request, batch] : batches_) {
    if (!batch.refusal.empty()) refusals[request] = batch.refusal;
  }
  return refusals;
}

void PlaceholderCreator::send(Batch& batch, const Key& key, Json pod) {
  ensure(pod, "metadata", "name") = key.name;
  batch.queued.insert(key);
  context_.writer.submit({
      .request = {.verb = kube::Verb::Create,
                  .resource = api::kPods,
                  .key = key,
                  .body = serialize(pod),
                  .fieldManager = api::kFieldManager},
      .writeClass = kube::WriteClass::Create,
      .lane = key.ns,
      .sending = [&batch, key] { batch.sent.insert(batch.queued.extract(key)); },
      .done = [this, &batch, key](const kube::Outcome& outcome) { finish(batch, key, outcome); },
      .repeatable = false,
  });
}

void PlaceholderCreator::finish(Batch& batch, const Key& key, const kube::Outcome& outcome) {
  batch.sent.erase(key);
  wake_();
  if (outcome.kind == kube::Outcome::Kind::Done) {
    if (!batch.resting) {
      batch.backoff.reset();
      batch.refusal.clear();
    }
    return created_(outcome.object);
  }
  if (std::exchange(batch.resting, true)) return;
  // 409 mostly means that an earlier try has landed, which the watch will show.
  if (outcome.code != 409) {
    log::warning("cannot create the placeholder {}, and will try again: {}", key.text(),
                 outcome.message);
  }
  const bool lasting = outcome.kind == kube::Outcome::Kind::Refused && outcome.code >= 400 &&
                       outcome.code != 409 && outcome.code != 429;
  if (lasting) batch.refusal = outcome.message;
  batch.rest = context_.scheduler.after(batch.backoff.fail(), [this, &batch] {
    batch.resting = false;
    wake_();
  });
}

}  // namespace muster::controllers::autoscaler
