#include "kube/store.h"

namespace muster::kube {

Store::Store(net::Scheduler& scheduler, ApiServer& server, api::Resource resource, Read read,
             Selection selection)
    : read_(std::move(read)),
      reflector_(scheduler, server, std::move(resource), std::move(selection), *this) {}

Store::Object Store::find(const Key& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second.object;
}

void Store::forEach(const Visit& visit) const {
  for (const auto& [key, entry] : entries_) visit(entry.object);
}

void Store::forEachIn(std::string_view ns, const Visit& visit) const {
  if (entries_.empty()) return;
  for (auto next = entries_.lower_bound({ns, {}}); next != entries_.end() && next->first.ns == ns;
       ++next) {
    visit(next->second.object);
  }
}

void Store::forEachUnder(IndexId index, std::string_view term, const Visit& visit) const {
  const auto& members = indexes_.at(static_cast<std::size_t>(index)).members;
  for (auto next = members.lower_bound(term); next != members.end() && next->term == term; ++next) {
    visit(next->slot->second.object);
  }
}

IndexId Store::addIndex(Terms terms) {
  Index& index = indexes_.emplace_back(Index{std::move(terms)});
  for (const Slot& slot : entries_) {
    for (const std::string& term : index.terms(slot.second.object.get())) {
      index.members.insert({term, &slot});
    }
  }
  return IndexId{indexes_.size() - 1};
}

void Store::reread() {
  rereading_ = true;
  reflector_.refresh({});
}

void Store::observe(const Json& object) {
  // At or below the watch's position the cache already holds this version or a later fate.
  accept(object, reflector_.position());
}

void Store::observeGone(const Key& key, const Uid& uid) {
  if (uid.empty()) return;
  gone_[0].insert(uid);
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.uid != uid) return;
  if (found->second.version > reflector_.position()) goneAhead_[key] = found->second.version;
  remove(key);
  notify();
}

void Store::beginList() {
  listing_.clear();
}

void Store::listed(const Json& object) {
  auto [key, entry] = identify(object);
  if (key.name.empty()) return;
  const auto known = entries_.find(key);
  // An entry above the position came from observe(), and this list may be older than that.
  const bool unchanged = known != entries_.end() && known->second.uid == entry.uid &&
                         (known->second.version == entry.version ||
                          known->second.version > std::max(entry.version, reflector_.position()));
  if (unchanged && !(rereading_ && known->second.version == entry.version)) {
    entry = known->second;
  } else {
    entry.object = read_(object);
  }
  listing_.insert_or_assign(listing_.end(), std::move(key), std::move(entry));
}

void Store::endList(bool rewound) {
  rereading_ = false;
  if (rewound) {
    gone_ = {};
    goneAhead_.clear();
  }
  std::erase_if(listing_, [&](const auto& listed) { return isGone(listed.first, listed.second); });
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto& [key, entry] = *next++;
    if (!rewound && entry.version > reflector_.position()) {
      listing_.erase(key);
    } else if (!listing_.contains(key)) {
      remove(key);
    }
  }
  // One at a time, so that each new entry can reuse the memory of the one before.
  while (!listing_.empty()) {
    auto listed = listing_.extract(listing_.begin());
    put(listed.key(), std::move(listed.mapped()));
  }
  caughtUp();
  notify();
}

void Store::changed(const Json& object, bool deleted) {
  if (!deleted) return accept(object, {});
  const auto [key, entry] = identify(object);
  const auto known = entries_.find(key);
  if (known == entries_.end() || known->second.version > reflector_.position()) return;
  remove(key);
  notify();
}

void Store::caughtUp() {
  gone_[1] = std::exchange(gone_[0], {});
  std::erase_if(goneAhead_, [&](const auto& gone) { return gone.second <= reflector_.position(); });
}

std::pair<Key, Store::Entry> Store::identify(const Json& object) {
  const auto text = [&metadata = at(object, "metadata")](std::string_view name) {
    return asText(at(metadata, name));
  };
  return {Key{text("namespace"), text("name")}, Entry{{text("uid")}, {text("resourceVersion")}}};
}

void Store::accept(const Json& object, const ResourceVersion& newerThan) {
  auto [key, entry] = identify(object);
  if (key.name.empty() || entry.version <= newerThan || isGone(key, entry)) return;
  const auto known = entries_.find(key);
  if (known != entries_.end() && entry.version <= known->second.version) return;
  entry.object = read_(object);
  put(key, std::move(entry));
  notify();
}

bool Store::isGone(const Key& key, const Entry& entry) const {
  if (gone_[0].contains(entry.uid) || gone_[1].contains(entry.uid)) return true;
  const auto ahead = goneAhead_.find(key);
  return ahead != goneAhead_.end() && entry.version <= ahead->second;
}

void Store::put(const Key& key, Entry entry) {
  const auto [slot, added] = entries_.try_emplace(key);
  record(*slot, added ? nullptr : &slot->second, &entry);
  slot->second = std::move(entry);
}

void Store::remove(const Key& key) {
  const auto slot = entries_.find(key);
  record(*slot, &slot->second, nullptr);
  entries_.erase(slot);
}

void Store::record(const Slot& slot, const Entry* before, const Entry* after) {
  Change change{before != nullptr ? before->object : nullptr,
                after != nullptr ? after->object : nullptr};
  if (change.before == change.after) return;
  reindex(slot, change.before, change.after);
  if (before != nullptr && after != nullptr && before->uid != after->uid) {
    changes_.push_back({std::exchange(change.before, nullptr), nullptr});
  }
  changes_.push_back(std::move(change));
}

void Store::reindex(const Slot& slot, const Object& before, const Object& after) {
  const std::vector<std::string> none;
  for (Index& index : indexes_) {
    for (const std::string& term : before ? index.terms(before.get()) : none) {
      index.members.erase(Member{term, &slot});
    }
    for (const std::string& term : after ? index.terms(after.get()) : none) {
      index.members.insert({term, &slot});
    }
  }
}

// A listener can change the store in turn. Every listener still sees each change in order.
void Store::notify() {
  if (std::exchange(notifying_, true)) return;
  while (!changes_.empty()) {
    for (const Change& change : std::exchange(changes_, {})) {
      for (const Listener& listener : listeners_) listener(change.before, change.after);
    }
  }
  notifying_ = false;
}

}  // namespace muster::kube
