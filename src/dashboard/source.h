#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/cache.h"

namespace muster::dashboard {

// How the reading of one kind stands.
enum class Standing { Loading, Live, Failing, Forbidden, Absent };

const char* nameOf(Standing standing);

// A watch of one kind under a viewer's rights, which it may lose at any time.
class Source : private kube::ApiServer {
 public:
  // The API server checks a caller only as a watch begins, so each is this short.
  static constexpr Duration kWatchTime = std::chrono::seconds(30);

  // `changed` is called for each change of an object.
  Source(net::Scheduler& scheduler, kube::ApiServer& server, api::Resource resource,
         const std::string& ns, kube::Store::Read read, std::function<void()> changed);

  const api::Resource& resource() const { return store_.reflector().resource(); }
  Standing standing() const;
  // Why it is failing or forbidden.
  const std::string& failure() const { return store_.reflector().lastFailure(); }
  // Whether it has objects to show, though they may be old.
  bool readable() const { return store_.reflector().synced() && !refused_; }

  // `T` is what `read` makes. It visits nothing unless the source is readable.
  template <class T, class Visit>
  void forEach(Visit visit) const {
    if (!readable()) return;
    store_.forEach([&](const kube::Store::Object& object) {
      visit(std::static_pointer_cast<const T>(object));
    });
  }

 private:
  net::Handle send(kube::Request request, std::function<void(kube::Reply)> done) override;
  net::Handle watch(kube::Request request, std::function<void(std::string_view)> onEvent,
                    std::function<void(kube::Reply)> ended) override;
  std::function<void(kube::Reply)> noting(std::function<void(kube::Reply)> done);

  kube::ApiServer& server_;
  bool refused_ = false;
  kube::Store store_;
};

}  // namespace muster::dashboard
