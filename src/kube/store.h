#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "base/compact_set.h"
#include "kube/reflector.h"

namespace muster::kube {

enum class IndexId : std::size_t {};

// The logic of Cache<T>, compiled once for every T.
class Store final : private Reflector::Sink {
 public:
  using Object = std::shared_ptr<const void>;
  using Read = std::function<Object(const Json&)>;
  using Visit = std::function<void(const Object&)>;
  using Listener = std::function<void(const Object& before, const Object& after)>;
  using Terms = std::function<std::vector<std::string>(const void*)>;

  Store(net::Scheduler& scheduler, ApiServer& server, api::Resource resource, Read read,
        Selection selection);

  Reflector& reflector() { return reflector_; }
  const Reflector& reflector() const { return reflector_; }

  Object find(const Key& key) const;
  std::size_t size() const { return entries_.size(); }
  void forEach(const Visit& visit) const;
  void forEachIn(std::string_view ns, const Visit& visit) const;
  void forEachUnder(IndexId index, std::string_view term, const Visit& visit) const;

  void onChange(Listener listener) { listeners_.push_back(std::move(listener)); }
  IndexId addIndex(Terms terms);
  void reread();
  void observe(const Json& object);
  void observeGone(const Key& key, const Uid& uid);

 private:
  struct Entry {
    Uid uid;
    ResourceVersion version;
    Object object;
  };
  struct Change {
    Object before;
    Object after;
  };
  // An element of `entries_`. Indexes point to it, since a copy of each key would triple their
  // size.
  using Slot = std::pair<const Key, Entry>;
  struct Member {
    Symbol term;
    const Slot* slot = nullptr;

    friend bool operator<(const Member& left, const Member& right) {
      return std::tie(left.term, left.slot->first) < std::tie(right.term, right.slot->first);
    }
    friend bool operator<(const Member& left, std::string_view term) { return left.term < term; }
  };
  struct Index {
    Terms terms;
    CompactSet<Member> members;
  };

  void beginList() override;
  void listed(const Json& object) override;
  void endList(bool rewound) override;
  void changed(const Json& object, bool deleted) override;
  void caughtUp() override;

  static std::pair<Key, Entry> identify(const Json& object);
  void accept(const Json& object, const ResourceVersion& newerThan);
  bool isGone(const Key& key, const Entry& entry) const;
  void put(const Key& key, Entry entry);
  void remove(const Key& key);
  void record(const Slot& slot, const Entry* before, const Entry* after);
  void reindex(const Slot& slot, const Object& before, const Object& after);
  void notify();

  Read read_;
  std::map<Key, Entry> entries_;
  std::map<Key, Entry> listing_;
  std::vector<Index> indexes_;
  std::vector<Listener> listeners_;
  std::vector<Change> changes_;
  bool notifying_ = false;
  bool rereading_ = false;
  // Objects that we know to be gone before the watch does: the newer generation, then the older.
  std::array<std::unordered_set<Uid>, 2> gone_;
  // Their versions, where the watch can still bring an earlier object of the same name.
  std::map<Key, ResourceVersion> goneAhead_;
  Reflector reflector_;
};

}  // namespace muster::kube
