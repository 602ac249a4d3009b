#include "insight/explain/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/plural.h"

namespace muster::insight::explain {
namespace {

std::string describeShortfall(const engine::Shortfall& lack, const std::string& clusterQueue,
                              const std::string& cohort) {
  const std::string need =
      fmt::format("it needs {} {} of flavor {}", lack.requested.text(), lack.resource, lack.flavor);
  std::string quota =
      fmt::format("ClusterQueue {} has a quota of {}", clusterQueue, lack.quota.text());
  if (lack.reach != lack.quota) {
    quota += fmt::format(" and can reach {} in cohort {}", lack.reach.text(), cohort);
  }
  if (lack.requested > lack.reach) return fmt::format("{}, and {}, so it never fits", need, quota);
  const bool one = lack.free == Quantity::whole(1);
  return fmt::format("{}, and {} {} free: {}", need,
                     lack.free.sign() == 0 ? "none" : lack.free.text(),
                     one || lack.free.sign() == 0 ? "is" : "are", quota);
}

std::string describeShortage(const engine::Diagnosis& diagnosis, const std::string& clusterQueue) {
  constexpr std::size_t kMostSentences = 6;
  std::vector<std::string> sentences;
  sentences.reserve(diagnosis.shortfalls.size());
  for (const engine::Shortfall& lack : diagnosis.shortfalls) {
    sentences.push_back(describeShortfall(lack, clusterQueue, diagnosis.cohort));
  }
  const bool nodesFirst = diagnosis.constraint == engine::Diagnosis::Constraint::Topology;
  sentences.insert(nodesFirst ? sentences.begin() : sentences.end(), diagnosis.otherFlavors.begin(),
                   diagnosis.otherFlavors.end());
  if (const std::size_t all = sentences.size(); all > kMostSentences) {
    sentences.resize(kMostSentences);
    sentences.push_back("and " + counted(all - kMostSentences, "more obstacle"));
  }
  for (std::string& sentence : sentences) sentence = capitalized(std::move(sentence));
  return fmt::to_string(fmt::join(sentences, ". "));
}

std::string reservationTime(const engine::Booking& booking) {
  return booking.start ? "from " + formatTime(*booking.start)
                       : "for when Workloads with no time limit have ended";
}

}  // namespace

std::string capitalized(std::string text) {
  if (text.empty()) return text;
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

const char* nameOf(engine::Diagnosis::Constraint constraint) {
  using enum engine::Diagnosis::Constraint;
  switch (constraint) {
    case None: return "Fits";
    case Queue: return "Queue";
    case Stopped: return "Stopped";
    case Budget: return "Budget";
    case Request: return "Request";
    case Flavor: return "Flavor";
    case Quota: return "Quota";
    case Topology: return "Topology";
    case Preempting: return "Preempting";
    case Order: return "Order";
    case Reservation: return "Reservation";
    case PodsReady: return "PodsReady";
    case Held: break;
  }
  return "Held";
}

std::string describe(const engine::Diagnosis& diagnosis, const Key& workload,
                     const std::string& clusterQueue) {
  using enum engine::Diagnosis::Constraint;
  const engine::Diagnosis::Constraint constraint = diagnosis.constraint;
  const std::optional<engine::Booking>& booking = diagnosis.booking;
  if (constraint == None) return "There is room for it now";
  if (constraint == Preempting && !diagnosis.victims.empty()) {
    return "It has the right to preempt, and starts once the pods of its victims are gone";
  }
  if (constraint == Reservation && booking) {
    return fmt::format("{}. That one has a reservation {}", capitalized(diagnosis.message),
                       reservationTime(*booking));
  }
  if (constraint != Quota && constraint != Topology) return capitalized(diagnosis.message);
  std::string text = describeShortage(diagnosis, clusterQueue);
  if (booking && booking->workload == workload) {
    text += ". It has a reservation " + reservationTime(*booking);
  }
  return text;
}

std::string describePreemption(std::string_view reason) {
  static const std::map<std::string_view, const char*> kWhy{
      {"InClusterQueue", "A Workload that outranks it in its ClusterQueue needed its room"},
      {"InCohortReclamation", "Another ClusterQueue took back quota that it had lent"},
      {"InCohortFairSharing", "Its ClusterQueue had more than its fair share of the cohort"},
      {"InCohortReclaimWhileBorrowing",
       "It ran on borrowed quota, which a Workload of higher priority needed"}};
  const auto why = kWhy.find(reason);
  return why != kWhy.end() ? why->second : "Another Workload needed its room";
}

}  // namespace muster::insight::explain
