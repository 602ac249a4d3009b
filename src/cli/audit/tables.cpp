#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/audit/cells.h"
#include "cli/audit/rendering.h"
#include "cli/output.h"

namespace muster::cli {
namespace {

using insight::State;

class Screen {
 public:
  Screen(const Shown& shown, bool wide)
      : shown_(shown), report_(shown.report), wide_(wide), brief_(!wide && shown.views.empty()) {}

  void print() {
    const bool all = shown_.views.contains(View::Workloads);
    if (shown_.views.empty()) printHeadline();
    if (!all) {
      workloads(View::Strays, "Strays: quota held with no running pod", "--strays");
      workloads(View::Evicted, "Evicted, and still holding quota", "--evicted");
      workloads(View::Idle, "Idle: pods that leave their GPUs unused", "--idle");
    }
    if (shown_.has(View::Nodes)) nodes();
    if (shown_.has(View::Unqueued)) unqueued();
    workloads(View::Workloads, all ? "Workloads" : "Other Workloads that hold quota",
              "--workloads");
    if (!all && shown_.has(View::Waiting)) waiting();
    if (shown_.has(View::Queues)) queues();
    if (shown_.has(View::Queues) && !report_.workers.empty()) workers();
    if (shown_.has(View::Totals)) totals();
  }

 private:
  static constexpr std::size_t kBriefRows = 5;
  static constexpr std::size_t kBriefText = 70;

  void printHeadline() {
    const auto count = [&](State state) {
      return std::ranges::count(report_.workloads, state, &insight::Verdict::state);
    };
    const bool seen = shown_.evidence.has(api::kPods);
    const auto found = [&](State state) { return seen ? std::to_string(count(state)) : "?"; };
    fmt::print("GPU Workloads in {} at {}: {} stray, {} evicted and holding, {}, {} waiting{}\n",
               shown_.ns.empty() ? "all namespaces" : shown_.ns, formatTime(shown_.evidence.now),
               found(State::Stray), found(State::EvictedHolding),
               shown_.evidence.activity ? found(State::Idle) + " idle" : "idleness not measured",
               count(State::Waiting),
               count(State::Unknown) > 0
                   ? fmt::format(", {} with no verdict", count(State::Unknown))
                   : "");
    printed_ = true;
  }

  void workloads(View view, const char* title, const char* flag) {
    if (!shown_.has(view)) return;
    const bool all = shown_.views.contains(View::Workloads);
    const bool measured = shown_.evidence.activity != nullptr;
    begin({"WORKLOAD", "OWNER", "STATE", "FOR", "RESOURCE"});
    extend(all || wide_, {"REQUESTED"});
    extend(true, {"HELD", "RUNNING"});
    extend(measured, {"BUSY"});
    extend(wide_, {"QUEUE", "NODES"});
    extend(true, {"EVIDENCE"});
    for (const insight::Verdict& verdict : report_.workloads) {
      if (!all && (viewOf(verdict.state) != view ||
                   (verdict.state > State::Waiting && verdict.held.empty())))
        continue;
      const insight::WorkloadRecord& workload = *verdict.workload;
      const insight::Devices& names = workload.requested;
      if (!addRow(workload.key)) continue;
      extend(true, {orDash(insight::ownerName(workload)), nameOf(verdict.state), age(verdict.since),
                    namesCell(names)});
      extend(all || wide_, {countsCell(names, names)});
      extend(true, {countsCell(verdict.held, names), countsCell(verdict.running, names)});
      extend(measured, {countsCell(verdict.busy, names)});
      if (wide_) extend(true, {orDash(workload.queue), nodesOf(verdict)});
      extend(true, {prose(verdict.evidence)});
    }
    end(title, flag);
  }

  void waiting() {
    begin({"WORKLOAD", "OWNER", "QUEUE", "FOR", "REQUESTED", "REASON", "MESSAGE"});
    for (const insight::Verdict& verdict : report_.workloads) {
      const insight::WorkloadRecord& workload = *verdict.workload;
      if (verdict.state != State::Waiting || !addRow(workload.key)) continue;
      extend(true, {orDash(insight::ownerName(workload)), orDash(workload.queue),
                    age(verdict.since), orDash(insight::describe(workload.requested)),
                    workload.reason, prose(verdict.evidence)});
    }
    end("Waiting", "--waiting");
  }

  void nodes() {
    begin({"NODE", "LOST", "EVIDENCE"}, false);
    for (const insight::SickNode& node : report_.sickNodes) {
      if (addRow({"", node.name}))
        extend(true, {orDash(insight::describe(node.lost)), prose(node.evidence)});
    }
    end("Sick nodes", "--nodes");
  }

  void workers() {
    begin({"CLUSTER", "CONNECTED", "WORKLOADS", "HELD", "EVIDENCE"}, false);
    for (const auto& [name, worker] : report_.workers) {
      if (!addRow({"", name})) continue;
      const char* connected = worker.connected == true ? "yes" : "no";
      extend(true, {worker.connected ? connected : "?", std::to_string(worker.workloads),
                    orDash(insight::describe(worker.held)), prose(orDash(worker.evidence))});
    }
    end("Worker clusters", "--queues");
  }

  void unqueued() {
    const bool measured = shown_.evidence.activity != nullptr;
    begin({"POD", "OWNER", "STATUS", "AGE", "RESOURCE", "REQUESTED", "RUNNING"});
    extend(measured, {"BUSY"});
    extend(true, {"NODE", "EVIDENCE"});
    for (const auto& [pod, requested, running, busy, evidence] : report_.unqueuedPods) {
      if (!addRow(pod->key)) continue;
      extend(true,
             {pod->role->owner.kind.empty() ? "-"
                                            : pod->role->owner.kind + "/" + pod->role->owner.name,
              pod->status, age(pod->created), namesCell(requested),
              countsCell(requested, requested), countsCell(running, requested)});
      extend(measured, {countsCell(busy, requested)});
      extend(true, {orDash(pod->node), prose(evidence)});
    }
    end("GPU pods outside any queue", "--unqueued");
  }

  void queues() {
    begin({"QUEUE", "CLUSTERQUEUE", "FLAVOR", "RESOURCE", "HELD", "RESERVED", "USED", "CQ-RESERVED",
           "CQ-QUOTA", "WAITING"});
    // Those in use come first, since a brief table shows only a few.
    for (const bool holding : {true, false}) {
      for (const auto& [key, queue] : report_.queues) {
        for (const auto& [what, line] : queue.lines) {
          if ((line.held > 0) != holding || !addRow(key)) continue;
          extend(true, {orDash(queue.clusterQueue), orDash(what.first), what.second,
                        std::to_string(line.held), numberCell(line.reserved), numberCell(line.used),
                        numberCell(line.clusterReserved), numberCell(line.quota),
                        std::to_string(queue.tally.waitingWorkloads)});
        }
      }
    }
    end("Queues", "--queues");
  }

  void totals() {
    brief_ = false;
    begin({"RESOURCE", "HEALTHY", "QUOTA", "HELD", "RUNNING", "BUSY", "WAITING"}, false);
    for (const auto& [resource, total] : report_.totals) {
      rows_.push_back({resource, numberCell(total.allocatable), numberCell(total.quota),
                       std::to_string(total.held), numberCell(total.running),
                       numberCell(total.busy), std::to_string(total.waiting)});
    }
    end(shown_.ns.empty() ? "Totals" : "Totals (HEALTHY and QUOTA are the whole cluster's)",
        "--totals");
  }

  void begin(Row headings, bool namespaced = true) {
    withNamespace_ = namespaced && shown_.ns.empty();
    if (withNamespace_) headings.insert(headings.begin(), "NAMESPACE");
    rows_ = {std::move(headings)};
    hidden_ = 0;
  }

  // False if there is no room for it.
  bool addRow(const Key& key) {
    if (brief_ && rows_.size() > kBriefRows) {
      ++hidden_;
      return false;
    }
    Row& row = rows_.emplace_back();
    row.reserve(rows_.front().size());
    if (withNamespace_) row.push_back(key.ns);
    row.push_back(key.name);
    return true;
  }

  template <std::size_t N>
  void extend(bool wanted, std::string (&&cells)[N]) {
    if (wanted) std::ranges::move(cells, std::back_inserter(rows_.back()));
  }

  void end(const char* title, const char* flag) {
    if (rows_.size() == 1) {
      if (!shown_.views.empty()) fmt::print(stderr, "Nothing found for {}\n", flag);
      return;
    }
    if (shown_.views.size() != 1)
      fmt::print("{}{}\n", std::exchange(printed_, true) ? "\n" : "", title);
    fmt::print("{}", formatTable(rows_));
    if (hidden_ > 0) fmt::print("and {} more; {} shows them\n", hidden_, flag);
  }

  std::string age(Time since) const { return formatAge(shown_.evidence.now - since); }

  std::string prose(const std::string& text) const {
    if (!brief_ || text.size() <= kBriefText) return orDash(text);
    const std::size_t space = text.rfind(' ', kBriefText);
    return space == std::string::npos ? text : text.substr(0, space) + " ...";
  }

  static std::string nodesOf(const insight::Verdict& verdict) {
    constexpr std::size_t kMostNamed = 3;
    std::set<std::string_view> names;
    for (const insight::PodRecord* pod : verdict.pods) {
      if (!pod->ended() && !pod->node.empty()) names.insert(pod->node);
    }
    if (names.size() > kMostNamed) return fmt::format("{},+{}", *names.begin(), names.size() - 1);
    return orDash(fmt::to_string(fmt::join(names, ",")));
  }

  const Shown& shown_;
  const insight::Report& report_;
  bool wide_;
  // Fit for one screen.
  bool brief_;
  bool printed_ = false;
  bool withNamespace_ = false;
  std::vector<Row> rows_;
  std::size_t hidden_ = 0;
};

}  // namespace

View viewOf(State state) {
  switch (state) {
    case State::Stray: return View::Strays;
    case State::EvictedHolding: return View::Evicted;
    case State::Idle: return View::Idle;
    case State::Waiting: return View::Waiting;
    default: return View::Workloads;
  }
}

bool Shown::has(const insight::Verdict& verdict) const {
  return has(View::Workloads) || has(viewOf(verdict.state));
}

bool Shown::hasWorkloads() const {
  return std::ranges::any_of(
      std::array{View::Strays, View::Evicted, View::Idle, View::Waiting, View::Workloads},
      [this](View view) { return has(view); });
}

void printTables(const Shown& shown, bool wide) {
  Screen(shown, wide).print();
}

}  // namespace muster::cli
