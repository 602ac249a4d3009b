#include "jobs/submitter.h"

#include "api/submitter.h"
#include "api/well_known.h"
#include "jobs/admission.h"
#include "jobs/gated/marks.h"

namespace muster::jobs {
namespace {

constexpr std::size_t kLongestSubmitter = 253;

void setSubmitter(Json& object, std::string_view name) {
  if (!name.empty()) {
    ensure(object, "metadata", "annotations", api::annotations::kSubmitter) = name;
  } else if (!at(object, "metadata", "annotations", api::annotations::kSubmitter).is_null()) {
    ensure(object, "metadata", "annotations").get_object().erase(api::annotations::kSubmitter);
  }
}

// Without splitting a character.
std::string_view cutName(std::string_view user) {
  std::size_t size = std::min(user.size(), kLongestSubmitter);
  while (size > 0 && size < user.size() && (user[size] & 0xc0) == 0x80) --size;
  return user.substr(0, size);
}

Uid controllerUid(const api::ObjectMeta& meta) {
  return meta.controller() != nullptr ? meta.controller()->uid : Uid();
}

}  // namespace

void recordSubmitter(const api::Resource& kind, Json& object, const Json* old,
                     std::string_view user, const api::Config& config) {
  const auto queued = [&](const api::ObjectMeta& meta) {
    return kind == api::kPods ? lookup(meta.labels, gated::kManaged) == "true"
                              : isQueued(meta, config);
  };
  const api::ObjectMeta now = api::readMetadata(object);
  if (!queued(now)) return;
  const api::ObjectMeta before = old != nullptr ? api::readMetadata(*old) : api::ObjectMeta();
  // The webhook does not see an unlabelled part of another job, which may then have said anything.
  const bool unseen =
      !before.labels.contains(api::labels::kQueueName) && kind != api::kPods &&
      (controllerUid(before) != controllerUid(now) ||
       (before.controller() != nullptr && now.labels.contains(api::labels::kQueueName)));
  if (old != nullptr && queued(before) && !unseen) return keepSubmitter(object, old);
  setSubmitter(object, cutName(user));
}

void keepSubmitter(Json& object, const Json* old) {
  setSubmitter(object, old == nullptr ? ""
                                      : asText(at(*old, "metadata", "annotations",
                                                  api::annotations::kSubmitter)));
}

}  // namespace muster::jobs
