#include "capacity/autoscale/placeholder_requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "capacity/autoscale/request_status.h"
#include "capacity/placeholders/pod.h"
#include "capacity/placeholders/turns.h"

namespace muster::capacity::autoscale {
namespace {

using placeholders::Gathering;
using placeholders::Turn;

// If an admitted job makes no pod for this long, its placeholders may be using up its
// ResourceQuota.
constexpr Duration kFirstPodTime = std::chrono::seconds(10);
// Nothing announces the admission of a Workload.
constexpr Duration kAdmissionPoll = std::chrono::seconds(5);
// A kubelet that turns a placeholder down would do so again at once.
constexpr Duration kShortestPlaceholderLife = std::chrono::seconds(10);
constexpr std::size_t kMostCreationsPerSet = 256;

void deletePlaceholder(Round& round, const api::ClusterPod& pod) {
  if (pod.metadata.deletionTimestamp) return;
  round.actions.writes.push_back({subjectOf(api::kPods, pod.metadata), Write::Verb::Delete});
}

// One request with its placeholders, for one step.
class PlaceholderRequest {
 public:
  PlaceholderRequest(Round& round, const OpenRequest& request)
      : round_(round), request_(request), object_(*request.object), draft_(round, request) {}

  Gathering count(const placeholders::Pods& related, const placeholders::Grounds& grounds) {
    Gathering gang = placeholders::countGathering(object_, request_.booking, related, grounds);
    gang.provisioned = isProvisioned(object_);
    gang.makesWay = !gang.provisioned && round_.reached(draft_.waitedFor(0.5));
    gang.refused = round_.snapshot.refusedPlaceholders.contains(object_.metadata.uid);
    return gang;
  }

  void serve(const Gathering& gang, const Turn& turn) {
    const auto admitted = round_.snapshot.admittedAt.find(object_.metadata.uid);
    const bool isAdmitted = admitted != round_.snapshot.admittedAt.end();
    const bool started = isAdmitted || (gang.provisioned && gang.podsArrived > 0);
    Standing standing{.podsBound = gang.podsBound, .podsUnbound = gang.pods - gang.podsBound};
    if (!started) {
      standing.podsWithoutRoom =
          std::max(gang.pods - gang.placeholdersRunning, static_cast<int>(turn.yielded.size()));
    }
    draft_.gathering(standing, started ? "the job's pods are taking over from the placeholders"
                                       : progress(gang, turn));
    carryOut(round_, request_, {draft_.take(), standing});

    for (const api::ClusterPod* pod : gang.spent) {
      const Time born = pod->metadata.creationTimestamp;
      if (round_.reached(born + kShortestPlaceholderLife)) deletePlaceholder(round_, *pod);
    }
    if (started) {
      return handOver(gang, isAdmitted && gang.podsArrived == 0 &&
                                round_.reached(admitted->second + kFirstPodTime));
    }
    if (gang.provisioned) round_.reached(round_.now + kAdmissionPoll);
    for (const api::ClusterPod* pod : turn.yielded) deletePlaceholder(round_, *pod);
    for (std::size_t set = 0; set < gang.sets.size() && !turn.waits; ++set) fill(gang, set);
  }

 private:
  std::string progress(const Gathering& gang, const Turn& turn) const {
    std::string text =
        fmt::format("{} of {} placeholder pods running", gang.placeholdersRunning, gang.pods);
    if (gang.refused) {
      return text +
             "; cannot make more: " + round_.snapshot.refusedPlaceholders.at(object_.metadata.uid);
    }
    return turn.waits && gang.lacksRoom() ? text + "; another gang goes first" : text;
  }

  // One placeholder goes for each pod that comes, so the room is never free for long.
  void handOver(const Gathering& gang, bool atOnce) {
    for (std::size_t set = 0; set < gang.sets.size(); ++set) {
      const auto& [pods, arrived] = gang.sets[set];
      const int toCome = atOnce ? 0 : gang.booking.podSets[set].count - arrived;
      for (auto i = static_cast<std::size_t>(toCome); i < pods.size(); ++i) {
        deletePlaceholder(round_, *pods[i]);
      }
    }
  }

  void fill(const Gathering& gang, std::size_t set) {
    const api::ObjectMeta& meta = object_.metadata;
    const int count = gang.booking.podSets[set].count;
    if (std::ssize(gang.sets[set].placeholders) >= count) return;
    std::vector<Key> keys;
    for (int number = 0; number < count && keys.size() < kMostCreationsPerSet; ++number) {
      const std::string name = placeholders::podName(meta, set, number);
      if (!gang.names.contains(name)) keys.push_back({meta.key.ns, name});
    }
    std::vector<api::PodViewPtr> pods;
    pods.reserve(gang.sets.size());
    for (const PodSet& podSet : gang.booking.podSets) pods.push_back(podSet.pod);
    round_.actions.creations.push_back(
        {meta.uid,
         placeholders::makePod(object_, set, request_.templates[set]->schedulingFields, pods,
                               round_.snapshot.settings.placeholders),
         std::move(keys)});
  }

  Round& round_;
  const OpenRequest& request_;
  const api::ProvisioningRequest& object_;
  StatusDraft draft_;
};

// The placeholders and consumers of each request. Any other placeholder is deleted.
std::vector<placeholders::Pods> sortOutPods(Round& round,
                                            const std::vector<const OpenRequest*>& requests) {
  std::map<Uid, std::size_t> byUid;
  std::map<Key, std::size_t> byKey;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const api::ObjectMeta& meta = requests[i]->object->metadata;
    byUid[meta.uid] = byKey[meta.key] = i;
  }
  std::vector<placeholders::Pods> related(requests.size());
  for (const auto& pod : round.snapshot.inventory.pods) {
    if (const Uid* request = placeholders::requestOf(*pod)) {
      ++round.actions.figures.placeholders;
      if (pod->running) ++round.actions.figures.placeholdersRunning;
      const auto found = byUid.find(*request);
      found == byUid.end() ? deletePlaceholder(round, *pod)
                           : related[found->second].push_back(pod.get());
    } else if (!pod->request.empty()) {
      const auto found = byKey.find({pod->metadata.key.ns, pod->request});
      if (found != byKey.end()) related[found->second].push_back(pod.get());
    }
  }
  return related;
}

}  // namespace

void servePlaceholders(Round& round, const std::vector<OpenRequest>& open) {
  if (!round.snapshot.settings.placeholders.enabled) return;
  std::vector<const OpenRequest*> sound;
  for (const OpenRequest& request : open) {
    if (!wantsPlaceholders(*request.object)) continue;
    round.stayAlert();
    if (request.defect.empty()) {
      sound.push_back(&request);
      continue;
    }
    StatusDraft draft(round, request);
    draft.cannotPlan();
    carryOut(round, request, {draft.take()});
  }
  const std::vector<placeholders::Pods> related = sortOutPods(round, sound);
  if (sound.empty()) return;

  const placeholders::Grounds grounds(round.snapshot.inventory);
  std::vector<PlaceholderRequest> requests;
  std::vector<Gathering> gangs;
  requests.reserve(sound.size());
  gangs.reserve(sound.size());
  for (std::size_t i = 0; i < sound.size(); ++i) {
    gangs.push_back(requests.emplace_back(round, *sound[i]).count(related[i], grounds));
  }
  const std::vector<Turn> turns = placeholders::takeTurns(round.snapshot.inventory, gangs);
  for (std::size_t i = 0; i < sound.size(); ++i) requests[i].serve(gangs[i], turns[i]);
}

}  // namespace muster::capacity::autoscale
