#include "dashboard/source.h"

#include <array>

namespace muster::dashboard {

const char* nameOf(Standing standing) {
  constexpr std::array kNames{"loading", "live", "failing", "forbidden", "absent"};
  return kNames.at(static_cast<std::size_t>(standing));
}

Source::Source(net::Scheduler& scheduler, kube::ApiServer& server, api::Resource resource,
               const std::string& ns, kube::Store::Read read, std::function<void()> changed)
    : server_(server),
      store_(scheduler, *this, std::move(resource), std::move(read), {.ns = ns, .optional = true}) {
  store_.onChange([changed = std::move(changed)](const kube::Store::Object&,
                                                 const kube::Store::Object&) { changed(); });
  store_.reflector().start();
}

Standing Source::standing() const {
  if (refused_) return Standing::Forbidden;
  if (!failure().empty()) return Standing::Failing;
  if (store_.reflector().absent()) return Standing::Absent;
  return store_.reflector().synced() ? Standing::Live : Standing::Loading;
}

net::Handle Source::send(kube::Request request, std::function<void(kube::Reply)> done) {
  return server_.send(std::move(request), noting(std::move(done)));
}

net::Handle Source::watch(kube::Request request, std::function<void(std::string_view)> onEvent,
                          std::function<void(kube::Reply)> ended) {
  request.timeout = kWatchTime;
  return server_.watch(std::move(request), std::move(onEvent), noting(std::move(ended)));
}

std::function<void(kube::Reply)> Source::noting(std::function<void(kube::Reply)> done) {
  return [this, done = std::move(done)](kube::Reply reply) {
    if (reply.code == 401 || reply.code == 403) refused_ = true;
    if (reply.ok() || reply.code == 404) refused_ = false;
    done(std::move(reply));
  };
}

}  // namespace muster::dashboard
