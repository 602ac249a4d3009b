#include "controllers/runtime/reader.h"

#include "kube/status.h"

namespace muster::controllers {
namespace {

constexpr std::size_t kConcurrentReads = 8;

Result<Json> resultOf(const kube::Reply& reply) {
  if (reply.ok()) return parseJson(reply.body);
  if (reply.code == 404 && !kube::readStatus(reply).kindMissing) return Json();
  return Error{kube::describe(reply)};
}

}  // namespace

void Reader::read(std::string purpose, kube::Request request, Done done) {
  if (!purposes_.insert(purpose).second) return;
  waiting_.push_back({std::move(purpose), std::move(request), std::move(done)});
  pump();
}

void Reader::pump() {
  while (running_.size() < kConcurrentReads && !waiting_.empty()) {
    Read next = std::move(waiting_.front());
    waiting_.pop_front();
    auto finish = [this, purpose = next.purpose,
                   done = std::move(next.done)](const kube::Reply& reply) {
      const auto finished = running_.extract(purpose);
      purposes_.erase(purpose);
      done(resultOf(reply));
      pump();
    };
    running_[next.purpose] = server_.send(std::move(next.request), std::move(finish));
  }
}

}  // namespace muster::controllers
