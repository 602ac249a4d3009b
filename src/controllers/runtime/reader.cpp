#include "controllers/runtime/reader.h"

#include <algorithm>

#include "base/json_buffer.h"
#include "kube/status.h"

namespace muster::controllers {
namespace {

constexpr std::size_t kConcurrentReads = 8;

Result<Json> resultOf(const kube::Reply& reply) {
  if (reply.ok()) return parseStoredJson(reply.body);
  if (reply.code == 404 && !kube::readStatus(reply).kindMissing) return Json();
  return Error{kube::describe(reply)};
}

}  // namespace

void Reader::read(const std::string& purpose, kube::Request request, Done done, Asker asker) {
  auto& askers = askers_[purpose];
  if (std::ranges::any_of(askers, [&](const auto& each) { return each.first == asker; })) return;
  askers.emplace_back(std::move(asker), std::move(done));
  if (askers.size() > 1) return;
  waiting_.push_back({purpose, std::move(request)});
  pump();
}

void Reader::pump() {
  while (running_.size() < kConcurrentReads && !waiting_.empty()) {
    Read next = std::move(waiting_.front());
    waiting_.pop_front();
    running_[next.purpose] = server_.send(
        std::move(next.request),
        [this, purpose = next.purpose](const kube::Reply& reply) { finish(purpose, reply); });
  }
}

void Reader::finish(const std::string& purpose, const kube::Reply& reply) {
  const auto finished = running_.extract(purpose);
  const auto askers = askers_.extract(purpose);
  const Result<Json> result = resultOf(reply);
  for (const auto& [asker, done] : askers.mapped()) done(result);
  pump();
}

}  // namespace muster::controllers
