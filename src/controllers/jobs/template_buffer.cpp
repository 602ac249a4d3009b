#include "controllers/jobs/template_buffer.h"

#include "base/json_buffer.h"

namespace muster::controllers {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{8} << 20;
// What a template is taken to need until it has arrived.
constexpr std::size_t kUsualTemplateBytes = std::size_t{8} << 10;
constexpr Duration kAskAgain = std::chrono::seconds(1);

}  // namespace

std::size_t TemplateBuffer::Entry::size() const {
  return text.empty() ? kUsualTemplateBytes : text.size();
}

void TemplateBuffer::offer(const jobs::Job& job, const Json& object) {
  const auto known = entries_.find(job.metadata.uid);
  if (known == entries_.end() && bytes_ >= kBufferBytes) return;
  if (known != entries_.end() && !known->second.text.empty() &&
      known->second.generation >= job.metadata.generation) {
    return;
  }
  keep(job.metadata.uid, {job.metadata.generation, serialize(job.adapter->templates(object))});
}

std::optional<JsonArray> TemplateBuffer::get(JobKind& kind, const jobs::Job& job, WorkQueue& queue,
                                             const Key& waiter) {
  const Uid& uid = job.metadata.uid;
  const auto known = entries_.find(uid);
  if (known != entries_.end() && known->second.generation == job.metadata.generation) {
    if (auto parsed = parseStoredJson(known->second.text)) return std::move(parsed->as_array());
  }
  if (known == entries_.end() && bytes_ >= kBufferBytes) {
    queue.addAfter(waiter, kAskAgain);
    return std::nullopt;
  }
  keep(uid, {});
  const auto done = [this, &kind, uid, &queue, waiter](const Result<Json>& object) {
    if (!object || asText(at(*object, "metadata", "uid")) != uid.text) {
      drop(uid);
      return queue.addAfter(waiter, kAskAgain);
    }
    kind.cache.observe(*object);
    const Json whole = kind.joined(*object);
    if (entries_.contains(uid)) offer(kind.adapter.read(whole), whole);
    queue.add(waiter);
  };
  context_.reader.read("templates of " + uid.text,
                       {.resource = kind.adapter.resource(), .key = job.metadata.key}, done,
                       {&queue, waiter});
  return std::nullopt;
}

void TemplateBuffer::drop(const Uid& job) {
  if (const auto old = entries_.extract(job)) bytes_ -= old.mapped().size();
}

void TemplateBuffer::keep(const Uid& job, Entry entry) {
  drop(job);
  bytes_ += entry.size();
  entries_.emplace(job, std::move(entry));
}

}  // namespace muster::controllers
