#include "sandbox/machines/provider.h"

#include <algorithm>
#include <deque>
#include <map>

#include "api/provisioning.h"
#include "kube/cache.h"
#include "kube/writer.h"
#include "net/log.h"
#include "sandbox/machines/round.h"
#include "sandbox/machines/stand_ins.h"

namespace muster::sandbox::machines {
namespace {

using Cache = kube::Cache<WholeObject>;

// Lets a burst of changes share one round.
constexpr Duration kGathering = std::chrono::milliseconds(20);

// The objects of a cache, by a term that each gives.
class Grouped {
 public:
  Grouped(const Cache& cache, std::string_view (*termOf)(const WholeObject&)) {
    cache.forEach([&](const WholeObject& object) { objects_[termOf(object)].push_back(&object); });
  }
  const Objects& operator[](std::string_view term) { return objects_[term]; }

 private:
  std::map<std::string_view, Objects> objects_;
};

std::string_view ownerUid(const WholeObject& object) {
  const api::OwnerReference* owner = object.meta.controller();
  return owner == nullptr ? std::string_view() : owner->uid.text.str();
}

std::string_view nodeName(const WholeObject& pod) {
  return asText(at(pod.json, "spec", "nodeName"));
}

class Provider {
 public:
  Provider(net::Scheduler& scheduler, kube::ApiServer& server)
      : scheduler_(scheduler), server_(server), writer_(scheduler, server) {
    for (const api::Resource& resource :
         {kOpenShift.sets, kOpenShift.machines, kClusterApi.sets, kClusterApi.machines,
          kDeployments, api::kNodes, api::kPods}) {
      watch(resource);
    }
  }

 private:
  void watch(const api::Resource& resource) {
    // ProvisioningRequests are missing unless muster is installed.
    const kube::Selection selection{.optional = resource == api::kProvisioningRequests};
    Cache& cache = caches_.emplace_back(scheduler_, server_, resource, readWhole, selection);
    cache.onChange([this, pods = resource == api::kPods](const auto&, const auto& after) {
      if (!pods || (standingIn_ && (!after || nodeName(*after).empty()))) wake();
    });
    cache.refresh([this] { wake(); });
  }

  Objects all(const api::Resource& resource) {
    Objects objects;
    cacheOf(resource).forEach([&](const WholeObject& object) { objects.push_back(&object); });
    return objects;
  }

  void playStandIns(Round& round) {
    Objects sets = all(kOpenShift.sets);
    std::erase_if(sets, [](const WholeObject* set) { return !hasStandIn(*set); });
    if (sets.empty()) return;
    if (!std::exchange(standingIn_, true)) {
      watch(api::kProvisioningRequests);
      return watch(api::kPodTemplates);
    }
    stepStandIns(round, {sets, all(kOpenShift.machines), all(api::kPods),
                         all(api::kProvisioningRequests), all(api::kPodTemplates)});
  }

  Cache& cacheOf(const api::Resource& resource) {
    return *std::ranges::find(caches_, resource, &Cache::resource);
  }

  void wake(Duration delay = kGathering) {
    if (unanswered_ > 0 || std::exchange(awake_, true)) return;
    next_ = scheduler_.after(delay, [this] { play(); });
  }

  void play() {
    awake_ = false;
    if (!std::ranges::all_of(caches_, &Cache::synced)) return;
    Round round(scheduler_.now());
    Grouped sets(cacheOf(kClusterApi.sets), ownerUid);
    cacheOf(kDeployments).forEach([&](const WholeObject& deployment) {
      stepDeployment(round, deployment, sets[deployment.meta.uid.text]);
    });
    stepAll(round, kOpenShift);
    stepAll(round, kClusterApi);
    // The writer would keep only one of two writes to an object.
    if (round.writes.empty()) playStandIns(round);
    if (round.lookAgain)
      timer_ = scheduler_.after(*round.lookAgain - round.now, [this] { wake(); });
    pause_ = kGathering;
    for (kube::Request& request : round.writes) send(std::move(request));
  }

  void stepAll(Round& round, const Api& api) {
    Grouped owned(cacheOf(api.machines), ownerUid);
    std::map<std::string_view, Hardware> hardwareBySet;
    cacheOf(api.sets).forEach([&](const WholeObject& set) {
      const api::OwnerReference* owner = set.meta.controller();
      const auto deployment =
          owner == nullptr ? nullptr : cacheOf(kDeployments).find({set.meta.key.ns, owner->name});
      const auto hardware = readHardware(deployment ? *deployment : set);
      stepSet(round, api, set, owned[set.meta.uid.text], hardware);
      if (hardware) hardwareBySet[set.meta.uid.text] = *hardware;
    });
    Grouped pods(cacheOf(api::kPods), nodeName);
    cacheOf(api.machines).forEach([&](const WholeObject& machine) {
      const std::string& name = machine.meta.key.name;
      const auto hardware = hardwareBySet.find(ownerUid(machine));
      stepMachine(round, api, machine,
                  hardware == hardwareBySet.end() ? nullptr : &hardware->second,
                  cacheOf(api::kNodes).find({.name = name}).get(), pods[name]);
    });
  }

  void send(kube::Request request) {
    ++unanswered_;
    auto done = [this, &cache = cacheOf(request.resource), key = request.key,
                 verb = request.verb](const kube::Outcome& outcome) {
      if (outcome.kind == kube::Outcome::Kind::Done) {
        absorb(cache, key, verb, outcome.object);
      } else if (outcome.code != 404) {
        log::warning("cannot write {} {}: {}", cache.resource().kind, key.text(), outcome.message);
        pause_ = std::chrono::milliseconds(500);
      }
      --unanswered_;
      wake(pause_);
    };
    writer_.submit({.request = std::move(request), .done = std::move(done)});
  }

  static void absorb(Cache& cache, const Key& key, kube::Verb verb, const Json& reply) {
    const api::ObjectMeta meta = api::readMetadata(reply);
    if (!meta.finalizers.empty() || (verb != kube::Verb::Delete && !meta.deletionTimestamp)) {
      return cache.observe(reply);
    }
    // The reply to a deletion may be a Status.
    const Uid uid =
        meta.uid.empty() ? Uid{std::string(asText(at(reply, "details", "uid")))} : meta.uid;
    cache.observeGone(key, uid);
  }

  net::Scheduler& scheduler_;
  kube::ApiServer& server_;
  kube::Writer writer_;
  std::deque<Cache> caches_;
  int unanswered_ = 0;
  bool awake_ = false;
  // A group has asked for one of the stand-ins for other autoscalers.
  bool standingIn_ = false;
  Duration pause_ = kGathering;
  net::Handle next_;
  net::Handle timer_;
};

}  // namespace

Result<> defineKinds(kube::Session& session) {
  Json space = JsonObject{{"apiVersion", "v1"}, {"kind", api::kNamespaces.kind}};
  ensure(space, "metadata", "name") = kOpenShiftNamespace;
  const auto create = [&](const api::Resource& resource, const Json& object) {
    return session.fetch(
        {.verb = kube::Verb::Create, .resource = resource, .body = serialize(object)});
  };
  auto created = create(api::kNamespaces, space);
  for (const Json& crd : definitions()) {
    if (created) created = create(api::kCustomResourceDefinitions, crd);
  }
  if (created) return {};
  return Error{"cannot define the machine APIs: " + created.error().message};
}

void runProvider(kube::ClusterAccess access) {
  net::EventLoop loop;
  kube::HttpApiServer server(loop, std::move(access));
  Provider provider(loop, server);
  loop.run();
}

}  // namespace muster::sandbox::machines
