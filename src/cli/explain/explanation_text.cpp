#include <fmt/format.h>

#include <map>

#include "cli/explain/explain.h"
#include "cli/output.h"

namespace muster::cli {
namespace {

constexpr std::size_t kPageWidth = 100;
constexpr std::size_t kLabelWidth = 11;

// A command between backticks stays on one line, so that it can be copied.
std::string wrappedText(const std::string& text, std::size_t indent) {
  std::string lines;
  std::size_t column = indent;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t closing = text[begin] == '`' ? text.find('`', begin + 1) : std::string::npos;
    const std::size_t end =
        std::min(text.find(' ', closing != std::string::npos ? closing : begin), text.size());
    const bool breaks = column > indent && column + 1 + end - begin > kPageWidth;
    if (column > indent) lines += breaks ? "\n" + std::string(indent, ' ') : " ";
    column = (breaks || column == indent ? indent : column + 1) + end - begin;
    lines.append(text, begin, end - begin);
    begin = end + 1;
  }
  return lines;
}

std::string ordinalOf(std::int64_t number) {
  const std::int64_t last = number % 100 / 10 == 1 ? 0 : number % 10;
  return fmt::format("{}{}", number, last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
}

std::string amountsText(const Json& amounts) {
  std::vector<std::string> each;
  for (const auto& amount : members(amounts)) {
    each.push_back(fmt::format("{} {}", asText(amount.value()), std::string_view(amount.key())));
  }
  return fmt::to_string(fmt::join(each, ", "));
}

std::string partyText(const Json& party) {
  if (isTrue(at(party, "hidden"))) return "a job of another namespace";
  const std::string_view ns = asText(at(party, "namespace"));
  if (ns.empty()) return "a job that has since been deleted";
  const Json& owner = at(party, "owner");
  return fmt::format("{} {}/{}", owner.is_null() ? "Workload" : asText(at(owner, "kind")), ns,
                     asText(at(owner.is_null() ? party : owner, "name")));
}

class ExplanationPage {
 public:
  explicit ExplanationPage(const Json& explanation) : json_(explanation) {
    if (const auto asOf = parseTime(text("asOf"))) now_ = *asOf;
  }

  std::string write() {
    page_ = printable(headline()) + "\n\n";
    const bool unremarkable = text("reason") == "Admitted" || text("message").empty();
    if (!unremarkable)
      field(text("state") == "Finished" ? "Outcome" : "Why", sentence(text("message")));
    if (const Json& first = at(json_, "behind"); !first.is_null())
      field("Behind", partyText(first));
    estimate();
    eviction();
    const bool holds = text("state") != "Waiting" && text("state") != "NotSubmitted";
    field(holds ? "Holds" : "Asks for", amountsText(at(json_, "requests")));
    if (!text("localQueue").empty()) {
      field("Queue", fmt::format("{}, at priority {}", text("localQueue"),
                                 asInteger(at(json_, "priority")).value_or(0)));
    }
    if (asText(at(json_, "subject", "kind")) != "Workload") field("Workload", workloads());
    table(text("state") == "NotSubmitted" ? "It would preempt:" : "It preempts:", "preempts",
          "morePreempted");
    const bool ownNeed = text("reason") == "Quota" || text("reason") == "Topology";
    table(ownNeed ? "These hold what it needs:" : "These hold what the job before it needs:",
          "holders", "moreHolders");
    changes();
    return std::move(page_);
  }

 private:
  std::string_view text(std::string_view name) const { return asText(at(json_, name)); }

  static std::string sentence(std::string_view words) {
    return fmt::format("{}{}", words, words.empty() || words.ends_with('.') ? "" : ".");
  }

  // As in "in 5m" and "3h ago". Empty for null.
  std::string relative(const Json& moment) const {
    const auto time = parseTime(asText(moment));
    if (!time) return "";
    if (*time == now_) return "now";
    return *time > now_ ? "in " + formatAge(*time - now_) : formatAge(now_ - *time) + " ago";
  }

  std::string dated(const Json& moment) const {
    const std::string when = relative(moment);
    return when.empty() || when == "now" ? when : fmt::format("{}, at {}", when, asText(moment));
  }

  // What follows the subject's name, up to its queue.
  std::string standing() const {
    static const std::map<std::string_view, const char*> kLasting{
        {"Waiting", "has waited"},
        {"Provisioning", "has been provisioning for"},
        {"Starting", "has been starting for"},
        {"Running", "has run for"},
        {"Remote", "has been in another cluster for"},
        {"Evicting", "has been stopping for"},
        {"Inactive", "has been deactivated for"}};
    const std::string_view state = text("state");
    const std::string place =
        fmt::format("{} of {}", ordinalOf(asInteger(at(json_, "position")).value_or(0)),
                    asInteger(at(json_, "waiting")).value_or(0));
    const bool inLine = !at(json_, "position").is_null();
    if (state == "NotQueued") return "is not queued";
    if (state == "NotSubmitted") {
      if (text("basis") == "Now") return "would start now";
      return inLine ? "would wait, " + place : "would wait";
    }
    const auto since = parseTime(text("since"));
    if (state == "Finished")
      return since ? "finished " + formatAge(now_ - *since) + " ago" : "has finished";
    const auto lasting = kLasting.find(state);
    const std::string words = since && lasting != kLasting.end()
                                  ? fmt::format("{} {}", lasting->second, formatAge(now_ - *since))
                                  : fmt::format("is in the state {}", state);
    return inLine ? fmt::format("{}, and is {}", words, place) : words;
  }

  std::string headline() const {
    const std::string_view queue = text("clusterQueue");
    return fmt::format("{} {}/{} {}{}{}.", asText(at(json_, "subject", "kind")),
                       asText(at(json_, "metadata", "namespace")),
                       asText(at(json_, "subject", "name")), standing(),
                       queue.empty() ? "" : " in ClusterQueue ", queue);
  }

  void field(std::string_view label, const std::string& value) {
    if (value.empty()) return;
    page_ += fmt::format("  {:<{}}{}\n", label, kLabelWidth,
                         wrappedText(printable(value), 2 + kLabelWidth));
  }

  void estimate() {
    const std::string_view restsOn = text("restsOn");
    const std::string end = dated(at(json_, "estimatedEnd"));
    if (text("basis").empty()) {
      return field("Ends", end.empty() ? end : fmt::format("{}, going by {}", end, restsOn));
    }
    if (text("basis") == "Unknown") return field("Starts", fmt::format("unknown: {}.", restsOn));
    field("Starts", dated(at(json_, "estimatedStart")));
    if (!restsOn.empty()) field("", fmt::format("if {}.", restsOn));
    field("Ends", end);
  }

  void eviction() {
    const Json& past = at(json_, "eviction");
    if (past.is_null()) return;
    const std::string when = dated(at(past, "time"));
    std::string line = when.empty() ? "earlier" : when;
    if (const Json& party = at(past, "for"); !party.is_null()) {
      line += ", for " + partyText(party);
      const std::string_view queue = asText(at(party, "clusterQueue"));
      if (!queue.empty()) line += fmt::format(" in ClusterQueue {}", queue);
    }
    if (const auto count = asInteger(at(past, "count")); count > 1) {
      line += fmt::format(" (its {} eviction)", ordinalOf(*count));
    }
    field("Evicted", line);
    field("", sentence(asText(at(past, "message"))));
  }

  std::string workloads() const {
    std::vector<std::string_view> others;
    for (const Json& name : items(at(json_, "otherWorkloads"))) others.push_back(asText(name));
    if (others.empty()) return std::string(text("workload"));
    return fmt::format("{}; it also has {}", text("workload"), fmt::join(others, ", "));
  }

  void table(std::string_view title, std::string_view list, std::string_view rest) {
    std::vector<Row> rows{{"  JOB", "CLUSTERQUEUE", "HOLDS", "ENDS"}};
    for (const Json& holder : items(at(json_, list))) {
      const std::string end = relative(at(holder, "estimatedEnd"));
      const std::string_view queue = asText(at(holder, "clusterQueue"));
      rows.push_back({"  " + partyText(holder), std::string(queue.empty() ? "another" : queue),
                      amountsText(at(holder, "holds")),
                      isTrue(at(holder, "leaving")) ? "stopping"
                      : end.empty()                 ? "unknown"
                                                    : end});
    }
    if (rows.size() == 1) return;
    page_ += fmt::format("\n{}\n{}", title, formatTable(rows));
    if (const auto more = asInteger(at(json_, rest)); more > 0) {
      page_ += fmt::format("  and {} more\n", *more);
    }
  }

  void changes() {
    const JsonArray& all = items(at(json_, "changes"));
    if (all.empty()) return;
    page_ +=
        all.size() == 1 ? "\nWhat would let it in:\n" : "\nAny one of these would let it in:\n";
    for (const Json& change : all) {
      const bool own = asText(at(change, "who")) == "User";
      const std::string line =
          fmt::format("{}{}.", asText(at(change, "message")), own ? "" : " (administrator)");
      page_ += fmt::format("  - {}\n", wrappedText(printable(line), 4));
    }
  }

  const Json& json_;
  Time now_;
  std::string page_;
};

}  // namespace

std::string formatExplanation(const Json& explanation) {
  return ExplanationPage(explanation).write();
}

}  // namespace muster::cli
