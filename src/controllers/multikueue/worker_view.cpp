#include "controllers/multikueue/worker_view.h"

#include <algorithm>

#include "api/codec.h"
#include "api/well_known.h"
#include "jobs/gated/marks.h"
#include "jobs/registry.h"
#include "multikueue/managed_by.h"

namespace muster::controllers {
namespace {

std::string originSelector(const api::Config& config) {
  return std::string(api::multikueue::kOriginLabel) + "=" + config.multiKueue.origin;
}

std::vector<api::Resource> kindsSent(const api::Config& config) {
  std::vector<api::Resource> kinds;
  for (api::Resource kind : jobs::enabledKinds(config)) {
    // A Deployment stays here, and its pods go.
    if (kind == jobs::gated::kDeployment.resource) kind = api::kPods;
    if (!multikueue::managedByPath(kind).empty() && std::ranges::count(kinds, kind) == 0) {
      kinds.push_back(std::move(kind));
    }
  }
  return kinds;
}

std::optional<Key> workloadOfRemote(const multikueue::Remote& remote) {
  if (remote.workload.empty()) return std::nullopt;
  return Key{remote.metadata.key.ns, remote.workload};
}

}  // namespace

WorkerView::Kind::Kind(net::Scheduler& scheduler, kube::ApiServer& server,
                       const api::Resource& resource, const std::string& selector)
    : cache(scheduler, server, resource, std::bind_front(multikueue::readRemote, resource),
            {.labelSelector = selector, .optional = true}),
      byWorkload(cache.addIndex([](const multikueue::Remote& remote) {
        const auto workload = workloadOfRemote(remote);
        return workload ? std::vector{workload->text()} : std::vector<std::string>();
      })) {}

WorkerView::WorkerView(net::Scheduler& scheduler, kube::ApiServer& server,
                       const api::Config& config, WorkQueue& queue,
                       const std::function<void()>& listed)
    : queue_(queue),
      copies_(scheduler, server, api::kWorkloads, api::read<api::Workload>,
              {.labelSelector = originSelector(config)}),
      writer_(scheduler, server),
      outbox_(scheduler, writer_, queue, false) {
  copies_.onChange([this](const auto& before, const auto& after) {
    queue_.add((after ? after : before)->metadata.key);
  });
  copies_.refresh(listed);
  for (const api::Resource& resource : kindsSent(config)) {
    auto& cache = kinds_.emplace_back(scheduler, server, resource, originSelector(config)).cache;
    cache.onChange([this](const auto& before, const auto& after) {
      if (const auto workload = workloadOfRemote(*(after ? after : before))) queue_.add(*workload);
    });
    cache.refresh(listed);
  }
}

bool WorkerView::isSettled() const {
  const auto tried = [](const auto& cache) {
    return cache.synced() || !cache.lastFailure().empty();
  };
  return tried(copies_) && std::ranges::all_of(kinds_, tried, &Kind::cache);
}

std::string WorkerView::failure() const {
  return copies_.synced() ? "" : copies_.lastFailure();
}

void WorkerView::mend() {
  const auto mendOne = [](auto& cache) {
    if (cache.synced() && !cache.healthy()) cache.refresh({});
  };
  mendOne(copies_);
  for (Kind& kind : kinds_) mendOne(kind.cache);
}

void WorkerView::queueEverything() {
  copies_.forEach([this](const api::Workload& copy) { queue_.add(copy.metadata.key); });
  for (const Kind& kind : kinds_) {
    kind.cache.forEach([this](const multikueue::Remote& remote) {
      if (const auto workload = workloadOfRemote(remote)) queue_.add(*workload);
    });
  }
}

void WorkerView::look(const Key& workload, const api::Resource* kind,
                      multikueue::Sight& sight) const {
  sight.connected = true;
  sight.copy = copies_.find(workload);
  Outbox::Refusal refusal = outbox_.refusalOf(workload);
  sight.trouble = std::move(refusal.message);
  sight.refuses = refusal.lasting;
  const std::string term = workload.text();
  for (const Kind& each : kinds_) {
    std::ranges::move(each.cache.byIndex(each.byWorkload, term), std::back_inserter(sight.objects));
    if (kind == nullptr || each.cache.resource() != *kind) continue;
    if (each.cache.synced() && !each.cache.absent()) continue;
    sight.connected = false;
    sight.trouble = each.cache.absent() ? "it has no kind " + kind->kind
                                        : "it does not let muster list " + kind->plural;
  }
}

template <class Use>
void WorkerView::withCacheOf(const api::Resource& kind, Use use) {
  if (kind == api::kWorkloads) use(copies_);
  for (Kind& each : kinds_) {
    if (each.cache.resource() == kind) use(each.cache);
  }
}

std::function<void(const kube::Outcome&)> WorkerView::absorbing(const kube::Request& request,
                                                                const Uid& uid) {
  return [this, kind = request.resource, key = request.key, verb = request.verb,
          uid](const kube::Outcome& outcome) {
    const bool done = outcome.kind == kube::Outcome::Kind::Done;
    const Json& metadata = at(outcome.object, "metadata");
    const bool held = !items(at(metadata, "finalizers")).empty() ||
                      asInteger(at(metadata, "deletionGracePeriodSeconds")).value_or(0) > 0;
    const bool doomed = verb == kube::Verb::Delete || !at(metadata, "deletionTimestamp").is_null();
    // A delete conflicts only if another object has the name by now.
    const bool gone =
        done ? doomed && !held
             : outcome.code == 404 || (verb == kube::Verb::Delete && outcome.code == 409);
    withCacheOf(kind, [&](auto& cache) {
      if (gone) {
        cache.observeGone(key, uid);
      } else if (done) {
        cache.observe(outcome.object);
      }
    });
  };
}

Errand WorkerView::creation(const api::Resource& kind, const Key& key,
                            std::function<std::optional<Json>()> body) {
  const kube::Request request{
      .verb = kube::Verb::Create, .resource = kind, .key = key, .fieldManager = api::kFieldManager};
  return {request, std::move(body), absorbing(request, {})};
}

Errand WorkerView::patch(const api::Resource& kind, const api::ObjectMeta& object, Json body) {
  const kube::Request request{.verb = kube::Verb::MergePatch,
                              .resource = kind,
                              .key = object.key,
                              .fieldManager = api::kFieldManager};
  ensure(body, "metadata", "resourceVersion") = object.resourceVersion.text();
  return {request, [body = std::move(body)] { return body; }, absorbing(request, object.uid)};
}

Errand WorkerView::deletion(const api::Resource& kind, const api::ObjectMeta& object) {
  const kube::Request request{.verb = kube::Verb::Delete, .resource = kind, .key = object.key};
  // A Job would leave its pods behind otherwise.
  Json options = JsonObject{{"propagationPolicy", "Background"}};
  ensure(options, "preconditions", "uid") = object.uid.text;
  return {request, [options] { return options; }, absorbing(request, object.uid)};
}

}  // namespace muster::controllers
