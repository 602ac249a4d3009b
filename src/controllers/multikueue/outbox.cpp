#include "controllers/multikueue/outbox.h"

#include <algorithm>

#include "net/log.h"

namespace muster::controllers {
namespace {

constexpr int kLastingRefusals = 8;

std::string errandId(const kube::Request& request) {
  return fmt::format("{} {} {} {}", static_cast<int>(request.verb), request.resource.kind,
                     request.key.name, request.subresource);
}

// As against a race or a busy server, which the next attempt may not meet.
bool isObjection(const kube::Outcome& outcome) {
  return outcome.kind == kube::Outcome::Kind::Refused && outcome.code >= 400 &&
         outcome.code != 429 && outcome.code < 500 && outcome.reason != "Conflict";
}

}  // namespace

void Outbox::want(const Key& workload, std::vector<Errand> errands) {
  Entries before;
  if (auto known = wanted_.extract(workload)) before = std::move(known.mapped());
  Entries next;
  for (const Errand& errand : errands) {
    const std::string id = errandId(errand.request);
    auto kept = before.extract(id);
    next.emplace(
        id, kept ? std::move(kept.mapped()) : Entry{errand.request.resource, errand.request.key});
  }
  if (!shared_) {
    for (const auto& [id, entry] : before) writer_.withdraw(entry.resource, entry.object);
  }
  for (Errand& errand : errands) {
    const std::string id = errandId(errand.request);
    send(workload, id, next.at(id), std::move(errand));
  }
  if (!next.empty()) wanted_.emplace(workload, std::move(next));
}

void Outbox::send(const Key& workload, const std::string& id, Entry& entry, Errand errand) {
  const Instant now = scheduler_.monotonic();
  if (now < entry.notBefore) return queue_.addAfter(workload, entry.notBefore - now);
  const std::optional<Json> body = errand.body();
  if (!body) return;
  errand.request.body = serialize(*body);
  // Nothing tells of a queued write that another has replaced or withdrawn.
  const Duration patience = std::chrono::seconds(shared_ ? 5 : 60);
  entry.notBefore = now + patience;
  queue_.addAfter(workload, patience);
  writer_.submit(
      {.request = std::move(errand.request),
       .lane = workload.ns,
       .done =
           [this, workload, id, done = std::move(errand.done)](const kube::Outcome& outcome) {
             finish(workload, id, outcome);
             done(outcome);
             queue_.add(workload);
           },
       .repeatable = false});
}

void Outbox::finish(const Key& workload, const std::string& id, const kube::Outcome& outcome) {
  const auto entries = wanted_.find(workload);
  if (entries == wanted_.end() || !entries->second.contains(id)) return;
  Entry& entry = entries->second.at(id);
  if (outcome.kind == kube::Outcome::Kind::Done) {
    // Also bounds the rate of a write that the server takes and that changes nothing.
    entry = {entry.resource, entry.object, scheduler_.monotonic() + Backoff::kFirst};
    return;
  }
  entry.notBefore = scheduler_.monotonic() + entry.backoff.fail();
  if (!isObjection(outcome)) return;
  // The first may only mean that a watch is late.
  entry.refusals = std::min(entry.refusals + 1, 1000);
  if (entry.refusals > 1 && std::exchange(entry.refusal, outcome.message) != outcome.message) {
    log::warning("cannot write {} {} for MultiKueue, and will try again: {}", entry.resource.kind,
                 entry.object.text(), outcome.message);
  }
}

Outbox::Refusal Outbox::refusalOf(const Key& workload) const {
  const auto entries = wanted_.find(workload);
  if (entries == wanted_.end()) return {};
  for (const auto& [id, entry] : entries->second) {
    if (!entry.refusal.empty()) return {entry.refusal, entry.refusals >= kLastingRefusals};
  }
  return {};
}

}  // namespace muster::controllers
