#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "controllers/runtime/context.h"
#include "controllers/runtime/work_queue.h"

namespace muster::controllers {

// The raw pod templates of jobs whose Workload is about to be written. The caches keep none, so
// what the buffer had no room for is read again from the server.
class TemplateBuffer {
 public:
  explicit TemplateBuffer(Context& context) : context_(context) {}

  // Keeps the job's templates if there is room.
  void offer(const jobs::Job& job, const Json& object);
  // The templates of this generation of the job. Without them it asks the server, and then queues
  // `waiter`.
  std::optional<JsonArray> get(JobKind& kind, const jobs::Job& job, WorkQueue& queue,
                               const Key& waiter);
  void drop(const Uid& job);

 private:
  struct Entry {
    std::int64_t generation = 0;
    // Empty while it is being read.
    std::string text;
    std::size_t size() const;
  };

  void keep(const Uid& job, Entry entry);

  Context& context_;
  std::unordered_map<Uid, Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace muster::controllers
