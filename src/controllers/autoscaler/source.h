#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "capacity/autoscale/step.h"
#include "controllers/runtime/object_writer.h"

namespace muster::controllers::autoscaler {

// A cluster that the autoscaler reads and writes.
struct Site {
  // Its writer, reader and events are that cluster's.
  Context& context;
  kube::ApiServer& server;
};

// The cache and the writer of one kind. A custom kind may be missing, appear later or move to
// another version.
class Source {
 public:
  struct Kind {
    // The preferred one first.
    std::vector<api::Resource> versions;
    bool custom = false;
    kube::Selection selection;
  };

  // `wake` hears when the kind comes or goes, and when a write ends.
  Source(Site site, Kind kind, std::function<void()> wake);
  virtual ~Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // Starts to watch, or looks for a missing kind again.
  void search();

  // The server has said that it does not have the kind.
  bool absent() const { return absent_; }
  // The cache is filled, or there is nothing to fill it with.
  bool known() const { return absent_ || (channel_ && channel_->synced()); }
  bool healthy() const { return absent_ || (channel_ && channel_->healthy()); }
  // It is known, or an attempt to read it has failed.
  bool answered() const { return known() || (channel_ ? channel_->failed() : searchFailed_); }
  bool holds(const capacity::autoscale::Subject& subject) const;

  // Hears of each event of a write that is done, with the kind of its object.
  using Told = std::function<void(const std::string& kind, const api::Event&)>;

  void write(capacity::autoscale::Write write, Told told);
  // Withdraws what earlier steps wanted and this one did not.
  void endStep();
  void record(const api::ObjectMeta& object, const api::Event& event) const;

 protected:
  // All that belongs to one version of the kind.
  struct Channel {
    Channel(Site site, api::Resource version, std::function<void()> wake);
    virtual ~Channel() = default;
    virtual bool synced() const = 0;
    virtual bool healthy() const = 0;
    virtual bool failed() const = 0;

    api::Resource resource;
    Reader reader;
    Context context;
    WorkQueue queue;
    std::optional<ObjectWriter> writer;
  };

  virtual std::unique_ptr<Channel> open(const api::Resource& version) = 0;

  Site site_;
  Kind kind_;
  std::function<void()> wake_;
  std::unique_ptr<Channel> channel_;

 private:
  void ask(std::size_t version);
  // Null if no version is served.
  void found(const api::Resource* version);
  void searchAfter(Duration delay);

  bool absent_ = false;
  bool searchFailed_ = false;
  std::set<Key> wanted_;
  std::set<Key> wantedBefore_;
  net::Handle search_;
};

template <class T>
void appendAll(const kube::Cache<T>& cache, capacity::Shared<T>& list) {
  list.reserve(list.size() + cache.size());
  cache.forEach([&list](const std::shared_ptr<const T>& object) { list.push_back(object); });
}

template <class T>
class SourceOf final : public Source {
 public:
  // Null stands for the missing side of an add or a delete.
  using Listener = std::function<void(const T* before, const T* after)>;

  // Without a listener, every change wakes.
  SourceOf(Site site, Kind kind, T (*read)(const Json&), std::function<void()> wake,
           Listener listener = {})
      : Source(site, std::move(kind), std::move(wake)),
        read_(read),
        listener_(std::move(listener)) {}

  void appendTo(capacity::Shared<T>& list) const {
    if (channel_) appendAll(cache(), list);
  }
  void observe(const Json& object) {
    if (channel_) cache().observe(object);
  }

 private:
  struct Cached final : Channel {
    Cached(SourceOf& source, const api::Resource& version)
        : Channel(source.site_, version, source.wake_),
          cache(context.scheduler, source.site_.server, version, source.read_,
                source.kind_.selection) {}
    bool synced() const override { return cache.synced(); }
    bool healthy() const override { return cache.healthy(); }
    bool failed() const override { return !cache.lastFailure().empty(); }

    kube::Cache<T> cache;
  };

  kube::Cache<T>& cache() const { return static_cast<Cached&>(*channel_).cache; }

  std::unique_ptr<Channel> open(const api::Resource& version) override {
    auto channel = std::make_unique<Cached>(*this, version);
    channel->writer.emplace(channel->context, channel->cache, channel->queue);
    channel->cache.onChange([this](const auto& before, const auto& after) {
      listener_ ? listener_(before.get(), after.get()) : wake_();
    });
    channel->cache.refresh(wake_);
    return channel;
  }

  T (*read_)(const Json&);
  Listener listener_;
};

}  // namespace muster::controllers::autoscaler
