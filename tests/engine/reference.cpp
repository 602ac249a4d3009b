#include "tests/engine/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace muster::engine::test {
namespace {

enum Grade { kNoFit, kNoVictims, kOwnVictims, kOtherVictims, kFit };

struct Offer {
  Grade grade = kNoFit;
  int level = 0;
  std::vector<ModelVictim> victims;
  int job = 0;
  ModelPlacement placement;

  bool acts() const { return grade > kNoVictims; }
};

// Judges one waiting job.
struct Judge {
  const Model& model;
  int job;
  // What StrictFIFO heads withhold in this round.
  const Book& withheld;
  bool mayEvict = true;
  bool earmarked = false;
  int queue = model.jobs[job].queue;
  const ModelNode& node = model.nodes[queue];
  Book held = model.held();
  Book promised = model.promised();

  Book kept(Book book) const {
    for (int i = 0; i < std::ssize(book); ++i) book = plus(book, i, withheld[i]);
    return book;
  }

  // The lowest node whose quota covers the pair, or -1.
  int lender(const Book& book, int pair, const Amounts& usage) const {
    for (const int each : model.pathOf(queue)) {
      if (model.used(plus(book, queue, usage), each, pair) <= model.quota(each, pair)) return each;
    }
    return -1;
  }

  int level(const Book& book, const Amounts& usage) const {
    int highest = 0;
    for (int pair = 0; pair < kPairs; ++pair) {
      if (usage[pair] == 0) continue;
      const int at = lender(book, pair, usage);
      highest = std::max(highest, model.heightOf(at < 0 ? model.rootOf(queue) : at));
    }
    return highest;
  }

  bool reclaims() const {
    return node.preemption.reclaimWithinCohort != api::PreemptionPolicy::Never;
  }

  bool hasRight(const Book& book, const Amounts& usage) const {
    const bool whileBorrowing =
        (reclaims() && !model.strategies.empty()) ||
        node.preemption.borrowWithinCohort.policy != api::PreemptionPolicy::Never;
    const Amounts contested = contestedIn(model, book, queue, usage);
    for (int pair = 0; pair < kPairs; ++pair) {
      if (contested[pair] == 0) continue;
      if (usage[pair] > model.capacity(queue, pair)) return false;
      const int at = lender(book, pair, usage);
      const bool belowRoot = at >= 0 && at != model.rootOf(queue);
      if (!whileBorrowing && usage[pair] > node.nominal[pair] && !belowRoot) return false;
    }
    return true;
  }

  bool mayAwait(const Amounts& usage) const {
    const Amounts contested = contestedIn(model, held, queue, usage);
    if (earmarked || (reclaims() && node.parent >= 0 && level(held, contested) == 0)) return true;
    for (int other = 0; other < std::ssize(model.jobs); ++other) {
      const ModelJob& each = model.jobs[other];
      const bool present =
          each.phase == Phase::Leaving ||
          (each.phase == Phase::Running && !model.jobs[job].evicted.contains(other));
      if (present && each.queue == queue && mayPreempt(model, job, other) &&
          overlap(each.placement.usage, contested)) {
        return true;
      }
    }
    return false;
  }

  Offer grade(const Amounts& usage, bool onlyFree) const {
    const auto graded = [&](Grade grade) { return Offer{grade, level(promised, usage)}; };
    const bool unpromised = model.fits(kept(promised), queue, usage);
    if (unpromised && model.fits(held, queue, usage)) return graded(kFit);
    if (onlyFree) return {};
    if (unpromised && mayAwait(usage)) return graded(kOtherVictims);
    if (unpromised) return hasRight(held, usage) ? graded(kNoVictims) : Offer{};
    if (model.fits(promised, queue, usage) || !hasRight(promised, usage)) return {};
    Offer offer{.grade = kOtherVictims};
    if (mayEvict) offer.victims = victimsFor(model, job, usage);
    if (offer.victims.empty()) return graded(kNoVictims);
    Book after = promised;
    for (const ModelVictim& victim : offer.victims) {
      const ModelJob& each = model.jobs[victim.job];
      after = plus(after, each.queue, each.placement.usage, -1);
      if (each.queue == queue) offer.grade = kOwnVictims;
    }
    offer.level = level(after, usage);
    return model.fits(kept(after), queue, usage) ? offer : Offer{};
  }

  // The flavor's offer carries the request of the pod set alone.
  Offer bestFlavor(const std::vector<std::pair<int, Amounts>>& choices, const Amounts& soFar,
                   bool onlyFree) const {
    const api::FlavorFungibility& rule = node.fungibility;
    const bool levelFirst = rule.preference == api::FungibilityPreference::PreemptionOverBorrowing;
    const auto rank = [&](const Offer& offer) {
      return std::tuple(offer.acts(), levelFirst && offer.acts() ? -offer.level : 0, offer.grade,
                        -offer.level);
    };
    Offer best;
    for (const auto& [flavor, request] : choices) {
      Amounts wanted{};
      for (int pair = 0; pair < kPairs; ++pair)
        wanted[pair] = request[pair] == 0 ? 0 : request[pair] + soFar[pair];
      Offer offer = grade(wanted, onlyFree);
      offer.placement = {.flavors = {flavor}, .usage = request};
      constexpr auto kNext = api::FungibilityPolicy::TryNextFlavor;
      if (offer.acts() && !(offer.grade != kFit && rule.whenCanPreempt == kNext) &&
          !(offer.level > 0 && rule.whenCanBorrow == kNext)) {
        return offer;
      }
      if (rank(offer) > rank(best)) best = offer;
    }
    return best;
  }

  Offer assign(int dropped, bool onlyFree, bool skipFirst = false) const {
    Offer whole{.grade = kFit, .job = job};
    const auto add = [&](const std::vector<std::pair<int, Amounts>>& choices) {
      const Offer part = bestFlavor(choices, whole.placement.usage, onlyFree);
      whole.grade = std::min(whole.grade, part.grade);
      whole.level = std::max(whole.level, part.level);
      whole.placement.usage = plus({whole.placement.usage}, 0, part.placement.usage)[0];
      return part.grade == kNoFit ? -1 : part.placement.flavors[0];
    };
    for (const ModelPodSet& podSet : model.jobs[job].podSets) {
      const int count = podSet.count - (podSet.minCount ? dropped : 0);
      const auto [cpu, gpu, licence] = podSet.perPod;
      std::vector<std::pair<int, Amounts>> choices;
      if (podSet.onlyFlavor != 1) choices.push_back({0, {cpu * count, gpu * count}});
      if (podSet.onlyFlavor != 0) choices.push_back({1, {0, 0, cpu * count, gpu * count}});
      if (skipFirst && whole.placement.counts.empty()) choices.erase(choices.begin());
      whole.placement.counts.push_back(count);
      whole.placement.flavors.push_back(add(choices));
      if (licence > 0) add({{0, {0, 0, 0, 0, licence * count}}});
    }
    return whole;
  }

  Offer offerWithout(int dropped) const {
    Offer inOrder = offerInOrder(dropped);
    if (inOrder.acts()) return inOrder;
    const Offer shifted = assign(dropped, true, true);
    return shifted.acts() ? shifted : inOrder;
  }

  Offer offerInOrder(int dropped) const {
    Offer offer = assign(dropped, false);
    if (offer.grade == kNoFit || offer.grade == kFit) return offer;
    const bool expectedVictims = offer.acts();
    const Offer together = grade(offer.placement.usage, false);
    offer.grade = std::max(together.grade, kNoVictims);
    offer.victims = together.victims;
    if (offer.acts() || !expectedVictims) return offer;
    const Offer free = assign(dropped, true);
    return free.acts() ? free : offer;
  }

  Offer offer() const {
    Offer best = offerWithout(0);
    const ModelPodSet& first = model.jobs[job].podSets[0];
    if (best.acts() || !first.minCount) return best;
    for (int low = 0, high = first.count - *first.minCount + 1; high - low > 1;) {
      const int middle = (low + high) / 2;
      const Offer smaller = offerWithout(middle);
      if (smaller.acts()) best = smaller;
      (smaller.acts() ? high : low) = middle;
    }
    return best;
  }
};

class TreePass {
 public:
  TreePass(Model& model, int root, int pass)
      : model_(model), root_(root), pass_(pass), withheld_(model.nodes.size()) {}

  void run(std::set<std::string>& decisions) {
    do {
      moved_ = false;
      dropBrokenClaims();
      resumeClaims();
      admitClaimants();
      playRound();
    } while (moved_);
    for (const auto& [job, text] : decided_) decisions.insert(text);
  }

 private:
  bool isAhead(int a, int b) const {
    return std::pair(-model_.jobs[a].priority, a) < std::pair(-model_.jobs[b].priority, b);
  }

  // In queue order, or claimants in the order of their claims.
  std::vector<int> jobsIn(Phase phase) const {
    std::vector<int> jobs;
    for (int i = 0; i < std::ssize(model_.jobs); ++i) {
      if (model_.jobs[i].phase == phase && model_.rootOf(model_.jobs[i].queue) == root_)
        jobs.push_back(i);
    }
    std::ranges::sort(jobs, [&](int a, int b) {
      return phase == Phase::Claiming ? model_.jobs[a].claimNumber < model_.jobs[b].claimNumber
                                      : isAhead(a, b);
    });
    return jobs;
  }

  bool hasVictimsLeaving(int job) const {
    return std::ranges::any_of(model_.jobs, [&](const ModelJob& each) {
      return each.phase == Phase::Leaving && each.preemptor == job;
    });
  }

  void admit(int id, const ModelPlacement& placement) {
    ModelJob& job = model_.jobs[id];
    job.placement = placement;
    job.phase = Phase::Running;
    job.reservedIn = pass_;
    moved_ = true;
    decided_[id] = admissionText(id, placement);
  }

  void claim(const Offer& offer) {
    ModelJob& job = model_.jobs[offer.job];
    bool freed = false;
    for (const auto& [id, reason] : offer.victims) {
      ModelJob& victim = model_.jobs[id];
      job.evicted.insert(id);
      job.jobsAtEviction = static_cast<int>(model_.jobs.size());
      if (offer.job >= victim.jobsAtEviction) victim.evicted.clear();
      if (victim.grew && victim.mayGrow) {
        victim.mayGrow = false;
        victim.evicted.clear();
      }
      if (victim.reservedIn == pass_) {
        victim.phase = Phase::Waiting;
        decided_.erase(id);
        freed = true;
        continue;
      }
      victim.phase = Phase::Leaving;
      victim.preemptor = offer.job;
      decided_[id] = evictionText(id, offer.job, reason);
    }
    job.claimNumber = std::ranges::max(model_.jobs, {}, &ModelJob::claimNumber).claimNumber + 1;
    job.phase = Phase::Claiming;
    job.placement = offer.placement;
    moved_ = true;
    if (freed) admitClaimants();
  }

  void dropBrokenClaims() {
    std::vector<int> claimants = jobsIn(Phase::Claiming);
    std::ranges::reverse(claimants);
    for (const int id : claimants) {
      ModelJob& job = model_.jobs[id];
      job.phase = Phase::Waiting;
      if (model_.fits(model_.promised(), job.queue, job.placement.usage)) {
        job.phase = Phase::Claiming;
      } else {
        job.evicted.clear();
      }
    }
  }

  void resumeClaims() {
    std::vector<int> preemptors = jobsIn(Phase::Waiting);
    std::erase_if(preemptors, [&](int id) { return !hasVictimsLeaving(id); });
    for (const bool mayEvict : {false, true}) {
      for (const int id : preemptors) {
        if (model_.jobs[id].phase != Phase::Waiting) continue;
        const Offer offer = Judge{model_, id, withheld_, mayEvict, true}.offer();
        if (offer.acts() &&
            (mayEvict || offer.placement.counts[0] == model_.jobs[id].podSets[0].count)) {
          claim(offer);
        }
      }
    }
  }

  void admitClaimants() {
    for (const int id : jobsIn(Phase::Claiming)) {
      ModelJob& job = model_.jobs[id];
      job.phase = Phase::Waiting;
      const Book book = hasVictimsLeaving(id)
                            ? model_.bookOf({Phase::Running, Phase::Leaving, Phase::Claiming})
                            : model_.held();
      const Judge judge{model_, id, withheld_, false, true};
      const Offer other = judge.offer();
      job.phase = Phase::Claiming;
      const bool asGood =
          other.grade == kFit && other.placement.counts[0] >= job.placement.counts[0];
      const bool samePlace = other.placement.flavors == job.placement.flavors;
      if (model_.fits(book, job.queue, job.placement.usage)) {
        const bool grows = asGood && samePlace && job.mayGrow;
        job.grew |= grows && other.placement.counts[0] > job.placement.counts[0];
        admit(id, grows ? other.placement : job.placement);
      } else if (asGood && !samePlace &&
                 judge.level(model_.held(), other.placement.usage) <=
                     judge.level(model_.promised(), other.placement.usage)) {
        admit(id, other.placement);
      }
    }
  }

  std::optional<Offer> nomineeOf(int queue) const {
    const ModelNode& node = model_.nodes[queue];
    for (const int id : jobsIn(Phase::Waiting)) {
      if (model_.jobs[id].queue != queue) continue;
      Offer offer = Judge{model_, id, withheld_}.offer();
      if (!node.strict && !offer.acts()) continue;
      const bool behindClaim =
          node.strict && std::ranges::any_of(jobsIn(Phase::Claiming), [&](int other) {
            return model_.jobs[other].queue == queue && isAhead(other, id);
          });
      const bool withholds = offer.grade == kNoVictims &&
                             node.preemption.reclaimWithinCohort != api::PreemptionPolicy::Any;
      if (behindClaim || !(offer.acts() || withholds)) break;
      return offer;
    }
    return std::nullopt;
  }

  std::optional<Offer> winnerIn(int node, const std::set<int>& hadTurn) const {
    if (model_.nodes[node].isQueue) return hadTurn.contains(node) ? std::nullopt : nomineeOf(node);
    const auto rank = [&](const Offer& offer, int child) {
      const ModelJob& job = model_.jobs[offer.job];
      const Book book = plus(model_.promised(), job.queue, offer.placement.usage);
      const bool fair = !model_.strategies.empty();
      return std::tuple(
          fair ? static_cast<int>(model_.exceeds(book, child, offer.placement.usage)) : offer.level,
          fair ? model_.share(book, child) : ModelShare{}, -job.priority, offer.job);
    };
    std::optional<Offer> best;
    int bestChild = 0;
    for (const int child : model_.childrenOf(node)) {
      const std::optional<Offer> offer = winnerIn(child, hadTurn);
      if (!offer || (best && rank(*best, bestChild) < rank(*offer, child))) continue;
      best = offer;
      bestChild = child;
    }
    return best;
  }

  void withhold(const Offer& offer, int queue) {
    const ModelNode& node = model_.nodes[queue];
    for (int pair = 0; pair < kPairs; ++pair) {
      const long limit = node.nominal[pair] + (offer.level > 0 ? node.borrowingLimit[pair] : 0);
      withheld_[queue][pair] =
          std::clamp(limit - model_.promised()[queue][pair], 0L, offer.placement.usage[pair]);
    }
  }

  void playRound() {
    std::set<int> hadTurn;
    while (const std::optional<Offer> offer = winnerIn(root_, hadTurn)) {
      const int queue = model_.jobs[offer->job].queue;
      hadTurn.insert(queue);

      if (offer->grade == kFit) {
        admit(offer->job, offer->placement);
      } else if (offer->acts()) {
        claim(*offer);
      } else {
        withhold(*offer, queue);
      }
    }
    withheld_ = Book(model_.nodes.size());
  }

  Model& model_;
  int root_;
  int pass_;
  Book withheld_;
  bool moved_ = false;
  std::map<int, std::string> decided_;
};

}  // namespace

std::string admissionText(int job, const ModelPlacement& placement) {
  return fmt::format("admit {} with {} pods in flavors {}", job, fmt::join(placement.counts, "+"),
                     fmt::join(placement.flavors, "+"));
}

std::string evictionText(int victim, int preemptor, const std::string& reason) {
  return fmt::format("evict {} for {}: {}", victim, preemptor, reason);
}

std::set<std::string> referencePass(Model& model, int pass) {
  std::set<std::string> decisions;
  for (int node = 0; node < std::ssize(model.nodes); ++node) {
    if (model.nodes[node].parent < 0) TreePass(model, node, pass).run(decisions);
  }
  return decisions;
}

}  // namespace muster::engine::test
