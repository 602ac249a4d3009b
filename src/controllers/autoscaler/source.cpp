#include "controllers/autoscaler/source.h"

#include "kube/status.h"
#include "net/log.h"

namespace muster::controllers::autoscaler {
namespace {

constexpr Duration kSearchInterval = std::chrono::seconds(30);
constexpr Duration kSearchRetry = std::chrono::seconds(3);

}  // namespace

Source::Channel::Channel(Site site, api::Resource version, std::function<void()> wake)
    : resource(std::move(version)),
      reader(site.server),
      context{site.context.scheduler, site.context.config,
              site.context.cluster,   site.context.engine,
              site.context.writer,    reader,
              site.context.events,    wake},
      queue(context.scheduler, std::move(wake)) {}

Source::Source(Site site, Kind kind, std::function<void()> wake)
    : site_(site), kind_(std::move(kind)), wake_(std::move(wake)) {}

void Source::search() {
  if (!kind_.custom) {
    if (!channel_) channel_ = open(kind_.versions.front());
  } else if (channel_ && !channel_->failed()) {
    searchAfter(kSearchInterval);
  } else {
    ask(0);
  }
}

void Source::searchAfter(Duration delay) {
  search_ = site_.context.scheduler.after(delay, [this] { search(); });
}

void Source::ask(std::size_t version) {
  if (version == kind_.versions.size()) return found(nullptr);
  const api::Resource& resource = kind_.versions[version];
  kube::Request list{.verb = kube::Verb::List,
                     .resource = resource,
                     .key = {kind_.selection.ns, ""},
                     .limit = 1,
                     .timeout = std::chrono::seconds(10)};
  search_ =
      site_.server.send(std::move(list), [this, version, &resource](const kube::Reply& reply) {
        if (reply.ok()) return found(&resource);
        if (reply.code == 404) return ask(version + 1);
        if (!std::exchange(searchFailed_, true)) {
          log::warning("the autoscaler cannot list {}.{}, and will try again: {}", resource.plural,
                       resource.group, kube::describe(reply));
        }
        wake_();
        searchAfter(kSearchRetry);
      });
}

void Source::found(const api::Resource* version) {
  searchFailed_ = false;
  const bool same = version == nullptr ? absent_ : channel_ && channel_->resource == *version;
  if (same) return searchAfter(kSearchInterval);
  // Writes that are under way call back into the old channel.
  if (channel_ && !site_.context.writer.idle()) return searchAfter(kSearchRetry);
  absent_ = version == nullptr;
  channel_ = absent_ ? nullptr : open(*version);
  const api::Resource& kind = kind_.versions.front();
  log::debug("{}.{}: {}", kind.plural, kind.group, absent_ ? "not served" : version->version);
  wake_();
  searchAfter(kSearchInterval);
}

bool Source::holds(const capacity::autoscale::Subject& subject) const {
  return channel_ && channel_->resource.kind == subject.kind &&
         channel_->resource.group == subject.apiGroup;
}

void Source::write(capacity::autoscale::Write write, Told told) {
  using Verb = capacity::autoscale::Write::Verb;
  const api::ObjectMeta& object = *write.subject.metadata;
  Intent intent{.verb = write.verb == Verb::Delete ? kube::Verb::Delete : kube::Verb::MergePatch,
                .subresource = write.verb == Verb::PatchStatus ? "status" : "",
                .body = std::move(write.body),
                .events = write.events};
  intent.done = [kind = write.subject.kind, key = object.key, told = std::move(told),
                 events = std::move(write.events)](const kube::Outcome& outcome) {
    if (outcome.kind != kube::Outcome::Kind::Done) return;
    for (const api::Event& event : events) {
      log::info("{} {}: {}", kind, key.text(), event.message);
      told(kind, event);
    }
  };
  wanted_.insert(object.key);
  channel_->writer->write(object, std::move(intent));
}

void Source::endStep() {
  if (channel_) {
    for (Key& key : channel_->queue.take()) wantedBefore_.insert(std::move(key));
    for (const Key& key : wantedBefore_) {
      if (!wanted_.contains(key)) channel_->writer->settle(key);
    }
  }
  wantedBefore_ = std::exchange(wanted_, {});
}

void Source::record(const api::ObjectMeta& object, const api::Event& event) const {
  site_.context.events.record(channel_->resource, object, event);
}

}  // namespace muster::controllers::autoscaler
