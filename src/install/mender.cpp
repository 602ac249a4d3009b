#include "install/mender.h"

#include <utility>

#include "base/patch.h"
#include "install/objects.h"

namespace muster::install {

std::string conditionalPatch(const Json& before, const Json& after) {
  Json patch = mergePatchBetween(before, after);
  if (members(patch).empty()) return {};
  ensure(patch, "metadata", "resourceVersion") = at(before, "metadata", "resourceVersion");
  return serialize(patch);
}

void Mender::mend(api::Resource resource, Key key, Edit edit, Done done) {
  request_ = {.resource = std::move(resource), .key = std::move(key)};
  edit_ = std::move(edit);
  done_ = std::move(done);
  conflicts_ = 0;
  read();
}

void Mender::read() {
  call_ = server_.send(request_, [this](const kube::Reply& reply) {
    if (reply.ok()) {
      write(reply);
    } else {
      finish(reply);
    }
  });
}

void Mender::write(const kube::Reply& current) {
  const auto before = parseJson(current.body);
  Json after = before ? *before : Json();
  if (const Result<> edited = before ? edit_(after) : before.error(); !edited) {
    finish({.failure = edited.error().message});
    return;
  }
  kube::Request patch = request_;
  patch.verb = kube::Verb::MergePatch;
  patch.fieldManager = kKeeperManager;
  patch.body = conditionalPatch(*before, after);
  if (patch.body.empty()) {
    finish(current);
    return;
  }
  call_ = server_.send(std::move(patch), [this](const kube::Reply& reply) {
    if (reply.code == 409 && ++conflicts_ < kMostConflicts) {
      read();
    } else {
      finish(reply);
    }
  });
}

// The callback may start the next piece of work.
void Mender::finish(const kube::Reply& reply) {
  std::exchange(done_, nullptr)(reply);
}

}  // namespace muster::install
