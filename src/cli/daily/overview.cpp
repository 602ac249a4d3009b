#include "cli/daily/overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/audit/cells.h"
#include "cli/daily/listing.h"
#include "net/http.h"

namespace muster::cli {
namespace {

class Overview {
 public:
  Overview(const insight::Report& report, const insight::Evidence& evidence, const std::string& ns,
           const Terminal& terminal)
      : report_(report), evidence_(evidence), ns_(ns), terminal_(terminal) {}

  std::string format() && {
    text_ = terminal_.paint(fmt::format("GPUs in {} at {}", ns_.empty() ? "all namespaces" : ns_,
                                        formatTime(evidence_.now)),
                            Ink::Bold) +
            "\n";
    if (report_.totals.empty()) return text_ + "No node, queue or job has any GPU\n";
    totals();
    queues();
    closedQueues();
    waste();
    waiting();
    return std::move(text_);
  }

 private:
  struct Shade {
    const char* block;
    const char* letter;
    Ink ink;
    const char* meaning;
  };
  static constexpr std::array kShades{
      Shade{"█", "#", Ink::Green, "busy"}, Shade{"▓", "=", Ink::Cyan, "running"},
      Shade{"▒", "-", Ink::Yellow, "held"}, Shade{"░", ".", Ink::Faint, "free"}};
  static constexpr std::size_t kMostQueues = 10;
  static constexpr std::size_t kMostWaiting = 5;
  static constexpr std::int64_t kBarWidth = 24;

  void totals() {
    std::vector<Row> rows{{"RESOURCE", "HEALTHY", "QUOTA", "HELD", "RUNNING", "BUSY", "WAITING"}};
    std::vector<std::string> bars;
    for (const auto& [resource, total] : report_.totals) {
      rows.push_back({resource, numberCell(total.allocatable), numberCell(total.quota),
                      std::to_string(total.held), numberCell(total.running), numberCell(total.busy),
                      std::to_string(total.waiting)});
      bars.push_back(bar({total.busy.value_or(0), total.running.value_or(0), total.held,
                          total.allocatable.value_or(total.quota.value_or(0))}));
    }
    addWithBars(std::move(rows), bars);
    for (const Shade& shade : kShades) {
      if (&shade == &kShades.front() && !evidence_.activity) continue;
      text_ += fmt::format("{} {}{}", cells(shade, 1), shade.meaning,
                           &shade == &kShades.back() ? "\n" : "  ");
    }
  }

  void queues() {
    struct Line {
      std::int64_t held;
      Row row;
      std::string bar;
    };
    std::vector<Line> lines;
    for (const auto& [key, queue] : report_.queues) {
      const insight::Tally& tally = queue.tally;
      insight::Devices used = tally.held;
      insight::add(used, tally.waiting);
      for (const auto& entry : used) {
        const auto count = [&](const insight::Devices& devices) {
          return insight::countOf(devices, entry.first);
        };
        const auto quota = quotaOf(queue, entry.first);
        lines.push_back(
            {count(tally.held),
             {key.text(), orDash(queue.clusterQueue), entry.first,
              std::to_string(count(tally.held)), numberCell(quota),
              std::to_string(count(tally.waiting))},
             bar({count(tally.busy), count(tally.running), count(tally.held), quota.value_or(0)})});
      }
    }
    if (lines.empty()) return;
    std::ranges::stable_sort(lines, std::greater(), &Line::held);
    std::vector<Row> rows{{"QUEUE", "CLUSTERQUEUE", "RESOURCE", "HELD", "CQ-QUOTA", "WAITING"}};
    std::vector<std::string> bars;
    for (std::size_t index = 0; index < std::min(lines.size(), kMostQueues); ++index) {
      rows.push_back(lines[index].row);
      bars.push_back(lines[index].bar);
    }
    if (report_.totals.size() == 1) {
      for (Row& row : rows) row.erase(row.begin() + 2);
    }
    addWithBars(std::move(rows), bars);
    addRest(lines.size() - bars.size(), "list queues");
  }

  static std::optional<std::int64_t> quotaOf(const insight::QueueReport& queue,
                                             const std::string& resource) {
    std::optional<std::int64_t> sum;
    for (const auto& [what, line] : queue.lines) {
      if (what.second == resource && line.quota) sum = sum.value_or(0) + *line.quota;
    }
    return sum;
  }

  void closedQueues() {
    std::vector<Row> rows{{"NOT ADMITTING", "CLUSTERQUEUE", "STATE"}};
    std::size_t count = 0;
    for (const auto& [key, queue] : report_.queues) {
      const std::string state = queueState(key, evidence_);
      if (state == "Active" || state == "?" || ++count > kMostQueues) continue;
      rows.push_back({key.text(), orDash(queue.clusterQueue), state});
    }
    if (count == 0) return;
    text_ += "\n" + terminal_.table(rows, "STATE", inkOfState);
    addRest(count + 1 - rows.size(), "list queues");
  }

  void waste() {
    insight::Devices unqueued;
    for (const insight::UnqueuedPod& pod : report_.unqueuedPods)
      insight::add(unqueued, pod.running);
    insight::Devices lost;
    for (const insight::SickNode& node : report_.sickNodes) insight::add(lost, node.lost);
    std::vector<Row> rows{{"WASTE", "GPUS", "SEE"}};
    const auto add = [&](const char* what, const insight::Devices& devices, const char* flag) {
      if (!devices.empty())
        rows.push_back({what, amount(devices), commandLine(std::string("audit ") + flag)});
    };
    add("Held with no running pod", report_.tally.stray, "--strays");
    add("Held after eviction", report_.tally.evictedHolding, "--evicted");
    add("Idle", report_.tally.idle, "--idle");
    add("Outside any queue", unqueued, "--unqueued");
    add("On sick nodes", lost, "--nodes");
    if (rows.size() > 1)
      text_ += "\n" + terminal_.table(rows, "WASTE", [](std::string_view) { return Ink::Red; });
  }

  // The report has them oldest first.
  void waiting() {
    std::vector<Row> rows{{"WAITING LONGEST", "QUEUE", "GPUS", "FOR"}};
    for (const insight::Verdict& verdict : report_.workloads) {
      if (verdict.state != insight::State::Waiting || rows.size() > kMostWaiting) continue;
      const insight::WorkloadRecord& workload = *verdict.workload;
      rows.push_back(
          {workload.owners.empty() ? "Workload/" + workload.key.name : insight::ownerName(workload),
           Key{workload.key.ns, workload.queue}.text(), amount(workload.requested),
           formatAge(evidence_.now - verdict.since)});
    }
    if (rows.size() == 1) return;
    text_ += "\n" + formatTable(rows);
    addRest(static_cast<std::size_t>(report_.tally.waitingWorkloads) + 1 - rows.size(),
            "list workloads --state Waiting");
  }

  // `levels` are busy, running, held and all, each including those before it. Whatever is above
  // zero gets a cell.
  std::string bar(std::array<std::int64_t, kShades.size()> levels) const {
    for (std::size_t index = 1; index < levels.size(); ++index)
      levels[index] = std::max(levels[index], levels[index - 1]);
    const double scale = kBarWidth / static_cast<double>(std::max<std::int64_t>(levels.back(), 1));
    std::string drawn;
    std::int64_t filled = 0;
    for (std::size_t index = 0; index < levels.size(); ++index) {
      const std::int64_t end =
          std::clamp<std::int64_t>(std::llround(static_cast<double>(levels[index]) * scale),
                                   levels[index] > 0 ? 1 : 0, kBarWidth);
      drawn += cells(kShades[index], end - std::exchange(filled, end));
    }
    return drawn;
  }

  std::string cells(const Shade& shade, std::int64_t count) const {
    std::string run;
    for (; count > 0; --count) run += terminal_.unicode ? shade.block : shade.letter;
    return terminal_.paint(run, shade.ink);
  }

  void addWithBars(std::vector<Row> rows, const std::vector<std::string>& bars) {
    for (auto row = rows.begin() + 1; row != rows.end(); ++row) row->emplace_back();
    const std::string table = formatTable(rows);
    const auto lines = net::splitOn('\n', table);
    text_ += fmt::format("\n{}\n", lines.front());
    for (std::size_t index = 0; index < bars.size(); ++index)
      text_ += fmt::format("{}{}\n", lines[index + 1], bars[index]);
  }

  void addRest(std::size_t count, const std::string& words) {
    if (count > 0) text_ += fmt::format("and {} more; see `{}`\n", count, commandLine(words));
  }

  std::string commandLine(const std::string& words) const {
    return fmt::format("muster {} {}", words, ns_.empty() ? "-A" : "-n " + ns_);
  }

  std::string amount(const insight::Devices& devices) const {
    return report_.totals.size() == 1 ? countsCell(devices, devices)
                                      : orDash(insight::describe(devices));
  }

  const insight::Report& report_;
  const insight::Evidence& evidence_;
  const std::string& ns_;
  const Terminal& terminal_;
  std::string text_;
};

}  // namespace

std::string formatOverview(const insight::Report& report, const insight::Evidence& evidence,
                           const std::string& ns, const Terminal& terminal) {
  return Overview(report, evidence, ns, terminal).format();
}

}  // namespace muster::cli
