#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/store.h"

namespace muster::kube {

// The objects of one kind, kept current by a watch. Everything iterates in key order.
template <class T>
class Cache {
 public:
  using Pointer = std::shared_ptr<const T>;

  // `read` runs once for each new version. It must not keep Json, since a copy holds on to the
  // buffer of a whole page: keep a part as text, or as `Json(part, boost::json::storage_ptr())`.
  Cache(net::Scheduler& scheduler, ApiServer& server, api::Resource resource,
        std::function<T(const Json&)> read, Selection selection = {})
      : store_(
            scheduler, server, std::move(resource),
            [read = std::move(read)](const Json& json) { return std::make_shared<T>(read(json)); },
            std::move(selection)) {}

  void start() { store_.reflector().start(); }
  // Lists again, beginning now and until that succeeds. `done` follows the changes that it finds.
  // Starts the cache if need be.
  void refresh(std::function<void()> done) { store_.reflector().refresh(std::move(done)); }

  // Lists again and reads every object anew, for a `read` that depends on more than the object.
  void reread() { store_.reread(); }

  const api::Resource& resource() const { return store_.reflector().resource(); }
  // Whether a first list has completed.
  bool synced() const { return store_.reflector().synced(); }
  // Whether the server has said that it lacks this optional kind.
  bool absent() const { return store_.reflector().absent(); }
  // Whether it is synced and nothing is known to keep changes from arriving.
  bool healthy() const { return store_.reflector().healthy(); }
  // Empty once it has recovered.
  const std::string& lastFailure() const { return store_.reflector().lastFailure(); }
  const WatchStats& stats() const { return store_.reflector().stats(); }

  // Null if there is none.
  Pointer find(const Key& key) const { return cast(store_.find(key)); }
  std::size_t size() const { return store_.size(); }
  // `visit` takes a `const T&` or a `const Pointer&`, and must not change the cache.
  template <class Visit>
  void forEach(Visit visit) const {
    store_.forEach(typed(visit));
  }
  template <class Visit>
  void forEachIn(std::string_view ns, Visit visit) const {
    store_.forEachIn(ns, typed(visit));
  }

  // Called after the cache has changed, with null for the missing side of an add or a delete. A new
  // UID under a known name is a delete, then an add.
  void onChange(std::function<void(const Pointer& before, const Pointer& after)> listener) {
    store_.onChange(
        [listener = std::move(listener)](const Store::Object& before, const Store::Object& after) {
          listener(cast(before), cast(after));
        });
  }

  // `terms` must depend on the object alone.
  IndexId addIndex(std::function<std::vector<std::string>(const T&)> terms) {
    return store_.addIndex([terms = std::move(terms)](const void* object) {
      return terms(*static_cast<const T*>(object));
    });
  }
  std::vector<Pointer> byIndex(IndexId index, std::string_view term) const {
    std::vector<Pointer> found;
    store_.forEachUnder(index, term,
                        [&](const Store::Object& object) { found.push_back(cast(object)); });
    return found;
  }

  // Takes in the reply to a write or a read at once, unless the cache knows better. Older news from
  // the watch does not undo it. The object must be one that the selection covers.
  void observe(const Json& object) { store_.observe(object); }
  // The same for an object that is known to be gone for good.
  void observeGone(const Key& key, const Uid& uid) { store_.observeGone(key, uid); }

 private:
  static Pointer cast(const Store::Object& object) {
    return std::static_pointer_cast<const T>(object);
  }
  template <class Visit>
  static Store::Visit typed(Visit& visit) {
    return [&visit](const Store::Object& object) {
      if constexpr (std::is_invocable_v<Visit&, const T&>) {
        visit(*static_cast<const T*>(object.get()));
      } else {
        visit(cast(object));
      }
    };
  }

  Store store_;
};

}  // namespace muster::kube
