#pragma once

#include <string>
#include <vector>

#include "api/config.h"
#include "jobs/adapter.h"

// The webhook's rules for a job of any kind.
namespace muster::jobs {

struct ReviewContext {
  const api::Config& config;
  bool namespaceHasDefaultQueue = false;
  // muster's own writes start and stop jobs, and pass as they are.
  bool ownWrite = false;
  // It is part of another job, which is the one to be queued.
  bool covered = false;
  // Who writes.
  std::string_view user;
};

struct Verdict {
  // Each as "path: reason". With any, the write is refused.
  std::vector<std::string> refusals;
  std::vector<std::string> warnings;
};

// Whether a job in a managed namespace goes through a queue.
bool isQueued(const api::ObjectMeta& job, const api::Config& config);

// Reviews a write in a managed namespace, and changes `object` to what should be stored. `old` is
// null on create. Idempotent.
Verdict review(const Adapter& adapter, Json& object, const Json* old, const ReviewContext& context);
// The same for any of the enabled kinds.
Verdict review(const api::Resource& kind, Json& object, const Json* old,
               const ReviewContext& context);

// The parts of a review that all kinds share.
void giveDefaultQueue(Json& object, const ReviewContext& context);
void reviewNewJob(const Job& job, const api::Config& config, Verdict& verdict);
void reviewJobEdit(const Job& job, const Job& old, Verdict& verdict);

}  // namespace muster::jobs
