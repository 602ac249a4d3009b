// The HTML report.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "simulate/plot.h"
#include "simulate/report.h"

namespace muster::simulate {
namespace {

constexpr std::size_t kMostQueuesPlotted = 12;
constexpr std::array<const char*, 2> kRunStyles{"first", "second"};

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>muster simulate</title>
<style>
:root { color-scheme: light dark; --line: #8884; --dim: #667; --first: #1f68c4; --second: #c2570c }
@media (prefers-color-scheme: dark) { :root { --dim: #aab; --first: #6fb0ff; --second: #ffa25c } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1180px; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin-top: 2rem } p, li { color: var(--dim) }
.first { color: var(--first) } .second { color: var(--second) }
.table { overflow-x: auto } table { border-collapse: collapse; width: 100% }
th, td { padding: .4rem .6rem; text-align: right; border-bottom: 1px solid var(--line) }
th { font-size: 12px; color: var(--dim) } td { white-space: nowrap; font-variant-numeric: tabular-nums }
th:first-child, td:first-child { text-align: left }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)); gap: 1.5rem }
figure { margin: 0 } figcaption { font-weight: 600 }
text { font-size: 11px; fill: var(--dim) } .grid { stroke: var(--line) } circle { fill: currentColor }
polyline { fill: none; stroke: currentColor; stroke-width: 1.5; stroke-linejoin: round }
.dashed polyline { stroke-dasharray: 5 4; stroke-width: 1 }
</style>
)";

double periodOf(const Run& run) {
  return std::chrono::duration<double>(run.until - run.from).count();
}

// The columns from `first` to before `last`, after the names.
std::string tableHtml(const Table& table, std::size_t first, std::size_t last) {
  std::string html = R"(<div class="table"><table>)";
  for (const std::vector<std::string>& row : table) {
    html += "<tr>";
    for (std::size_t column = 0; column < last; column = std::max(column + 1, first)) {
      std::string cell = escapeHtml(row[column]);
      if (const std::size_t arrow = cell.find('\n'); column > 0 && arrow != std::string::npos) {
        cell = fmt::format(R"(<span class="first">{}</span> &rarr; <span class="second">{}</span>)",
                           cell.substr(0, arrow), cell.substr(arrow + 1));
      }
      html += fmt::format("<{0}>{1}</{0}>", &row == &table.front() ? "th" : "td", cell);
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

// Of one queue, or of all if it is null.
std::string seriesPlot(const std::string& title, const std::vector<Run>& runs,
                       const std::string* queue, std::vector<double> Figures::* series) {
  std::vector<Curve> curves;
  double longest = 0;
  double most = 0;
  for (std::size_t side = 0; side < runs.size(); ++side) {
    const Run& run = runs[side];
    if (queue != nullptr && !run.queues.contains(*queue)) continue;
    const Figures& figures = queue != nullptr ? run.queues.at(*queue) : run.total;
    longest = std::max(longest, periodOf(run));
    Curve& curve = curves.emplace_back(Curve{kRunStyles.at(side)});
    for (const double value : figures.*series) {
      const double middle = (static_cast<double>(curve.points.size()) + 0.5) / kSeriesPoints;
      curve.points.emplace_back(middle * periodOf(run), value);
      most = std::max(most, value);
    }
    if (series != &Figures::gpusHeld) continue;
    curves.push_back({fmt::format("{} dashed", kRunStyles.at(side)),
                      {{0, figures.quota}, {periodOf(run), figures.quota}}});
    most = std::max(most, figures.quota);
  }
  return plotOf(title, timeAxis(longest), countAxis(most), curves);
}

double worstWaitIn(const std::vector<Run>& runs) {
  return std::max(runs.front().total.waits.worst, runs.back().total.waits.worst);
}

std::string percentilePlot(const std::vector<Run>& runs) {
  std::vector<Curve> curves;
  for (std::size_t side = 0; side < runs.size(); ++side) {
    Curve& curve = curves.emplace_back(Curve{kRunStyles.at(side)});
    for (const double wait : runs[side].waitPercentiles) {
      curve.points.emplace_back(onWaitAxis(wait), static_cast<double>(curve.points.size()));
    }
  }
  return plotOf("Percent of jobs that waited no longer than", waitAxis(worstWaitIn(runs)),
                countAxis(100), curves);
}

std::string sizePlot(const std::vector<Run>& runs) {
  std::map<double, double> places;
  for (const Run& run : runs) {
    for (const auto& [size, waits] : run.waitsBySize) places[size] = 0;
  }
  Axis sizes{.end = static_cast<double>(places.size())};
  for (auto& [size, place] : places) {
    place = static_cast<double>(sizes.ticks.size()) + 0.5;
    sizes.ticks.emplace_back(place, fmt::format("{:g}", size));
  }
  std::vector<Curve> curves;
  for (std::size_t side = 0; side < runs.size(); ++side) {
    Curve median{kRunStyles.at(side), {}, true};
    Curve worst{median.style + " dashed", {}, true};
    for (const auto& [size, waits] : runs[side].waitsBySize) {
      median.points.emplace_back(places[size], onWaitAxis(waits.median));
      worst.points.emplace_back(places[size], onWaitAxis(waits.worst));
    }
    curves.insert(curves.end(), {median, worst});
  }
  return plotOf("Median and worst (dashed) wait, by a job's GPUs", sizes,
                waitAxis(worstWaitIn(runs)), curves);
}

std::string queuePlots(const std::vector<Run>& runs) {
  std::vector<std::pair<double, const std::string*>> busiest;
  for (const auto& [name, figures] : runs.back().queues)
    busiest.emplace_back(figures.gpuHours, &name);
  if (busiest.size() < 2) return {};
  std::ranges::stable_sort(busiest, [](const auto& a, const auto& b) { return a.first > b.first; });
  std::string html = busiest.size() > kMostQueuesPlotted
                         ? fmt::format("<h2>The {} busiest queues</h2>", kMostQueuesPlotted)
                         : "<h2>By queue</h2>";
  busiest.resize(std::min(busiest.size(), kMostQueuesPlotted));
  html += R"(<div class="plots">)";
  for (const auto& [hours, name] : busiest) {
    html +=
        seriesPlot(*name + ": GPUs held, and its quota (dashed)", runs, name, &Figures::gpusHeld);
    html += seriesPlot(*name + ": GPUs waited for", runs, name, &Figures::gpusWaiting);
  }
  return html + "</div>\n";
}

}  // namespace

std::string pageOf(const Trace& trace, const std::vector<Run>& runs) {
  std::string html(kHead);
  html += fmt::format("<h1>muster simulate</h1><p>Trace: {}. Jobs: {}, from {}.</p>\n",
                      escapeHtml(trace.source), trace.jobs.size(), formatTime(runs.front().from));
  for (std::size_t side = 0; side < runs.size(); ++side) {
    html += fmt::format(R"(<div class="{}"><b>&#9632; {}</b>)", kRunStyles.at(side),
                        escapeHtml(runs[side].name));
    for (const std::string& remark : remarksOn(runs[side])) html += "<br>" + escapeHtml(remark);
    html += "</div>\n";
  }
  for (const std::string& note : trace.notes) html += "<p>Note: " + escapeHtml(note) + "</p>\n";
  const Table table = tableOf(runs, true, "\n");
  const std::size_t main = tableOf(runs, false, "").front().size();
  html += "<h2>Figures</h2>" + tableHtml(table, 1, main) + "<br>" +
          tableHtml(table, main, table.front().size());
  html +=
      "<p>Utilisation is GPU time held over quota, from the first submission to the last start; a "
      "queue that borrows can pass 100%. Fairness is how much of its own quota a queue got while "
      "it "
      "wanted it. GPU-hours are lost when a preempted job starts over.</p>\n";
  html += R"(<h2>All queues</h2><div class="plots">)";
  html += seriesPlot("GPUs held, and the quota (dashed)", runs, nullptr, &Figures::gpusHeld);
  html += seriesPlot("GPUs waited for", runs, nullptr, &Figures::gpusWaiting);
  html += percentilePlot(runs) + sizePlot(runs) + "</div>\n";
  return html + queuePlots(runs) + "</html>\n";
}

}  // namespace muster::simulate
