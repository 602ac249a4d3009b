#include "simulate/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <set>

namespace muster::simulate {
namespace {

constexpr std::size_t kMostReasonsShown = 5;

std::string formatWait(const Spread& waits, double Spread::* part) {
  return waits.count == 0 ? "-" : formatSpan(waits.*part);
}

std::string formatPart(const std::optional<double>& part) {
  return part ? fmt::format("{:.1f}%", *part * 100) : "-";
}

struct Measure {
  const char* heading;
  bool wide;
  std::string (*cell)(const Figures&);
};

const std::array<Measure, 16> kMeasures{{
    {"GPUS", false, [](const Figures& f) { return fmt::format("{:g}", f.quota); }},
    {"JOBS", false, [](const Figures& f) { return std::to_string(f.jobs); }},
    {"MEDIAN WAIT", false, [](const Figures& f) { return formatWait(f.waits, &Spread::median); }},
    {"P95 WAIT", false, [](const Figures& f) { return formatWait(f.waits, &Spread::p95); }},
    {"WORST WAIT", false, [](const Figures& f) { return formatWait(f.waits, &Spread::worst); }},
    {"UTILISATION", false, [](const Figures& f) { return formatPart(f.utilisation); }},
    {"PREEMPTIONS", false, [](const Figures& f) { return std::to_string(f.preemptions); }},
    {"GPU-HOURS LOST", false,
     [](const Figures& f) { return fmt::format("{:.1f}", f.gpuHoursLost); }},
    {"FAIRNESS", false, [](const Figures& f) { return formatPart(f.fairness); }},
    {"GPU-HOURS", true, [](const Figures& f) { return fmt::format("{:.1f}", f.gpuHours); }},
    {"SMALL MEDIAN", true,
     [](const Figures& f) { return formatWait(f.smallWaits, &Spread::median); }},
    {"SMALL WORST", true,
     [](const Figures& f) { return formatWait(f.smallWaits, &Spread::worst); }},
    {"LARGE MEDIAN", true,
     [](const Figures& f) { return formatWait(f.largeWaits, &Spread::median); }},
    {"LARGE WORST", true,
     [](const Figures& f) { return formatWait(f.largeWaits, &Spread::worst); }},
    {"OVER LIMIT", true, [](const Figures& f) { return std::to_string(f.stoppedByLimit); }},
    {"NEVER STARTED", true, [](const Figures& f) { return std::to_string(f.neverStarted); }},
}};

// A run that lacks the queue has null.
std::vector<std::string> rowOf(const std::string& name, const std::vector<const Figures*>& runs,
                               bool wide, std::string_view arrow) {
  std::vector<std::string> row{name.empty() ? "<none>" : name};
  for (const Measure& measure : kMeasures) {
    if (measure.wide && !wide) continue;
    std::vector<std::string> values;
    values.reserve(runs.size());
    for (const Figures* figures : runs)
      values.push_back(figures != nullptr ? measure.cell(*figures) : "-");
    if (values.front() == values.back()) values.resize(1);
    row.push_back(fmt::to_string(fmt::join(values, arrow)));
  }
  return row;
}

// Without the noise in a sum's last digits, and with no exponent on a whole number.
Json rounded(double value) {
  value = std::round(value * 1e4) / 1e4;
  return value == std::floor(value) && std::abs(value) < 1e18
             ? Json(static_cast<std::int64_t>(value))
             : Json(value);
}

Json roundedOrNull(const std::optional<double>& value) {
  return value ? rounded(*value) : Json();
}

Json spreadJson(const Spread& spread) {
  const auto part = [&](double value) { return spread.count == 0 ? Json() : rounded(value); };
  return JsonObject{{"count", spread.count},
                    {"mean", part(spread.mean)},
                    {"median", part(spread.median)},
                    {"p95", part(spread.p95)},
                    {"worst", part(spread.worst)}};
}

Json figuresJson(const Figures& figures) {
  return JsonObject{{"gpus", rounded(figures.quota)},
                    {"jobs", figures.jobs},
                    {"neverStarted", figures.neverStarted},
                    {"stoppedByLimit", figures.stoppedByLimit},
                    {"waitSeconds", spreadJson(figures.waits)},
                    {"smallWaitSeconds", spreadJson(figures.smallWaits)},
                    {"largeWaitSeconds", spreadJson(figures.largeWaits)},
                    {"gpuHours", rounded(figures.gpuHours)},
                    {"utilisation", roundedOrNull(figures.utilisation)},
                    {"preemptions", figures.preemptions},
                    {"gpuHoursLost", rounded(figures.gpuHoursLost)},
                    {"fairness", roundedOrNull(figures.fairness)}};
}

// A file's bytes need not be UTF-8, and JSON's must.
std::string asUtf8(const std::string& text) {
  return boost::locale::conv::utf_to_utf<char>(text);
}

JsonArray startsJson(const Trace& trace, const Run& run) {
  JsonArray starts;
  for (const Start& start : run.starts) {
    const Job& job = trace.jobs[start.job];
    starts.push_back(
        JsonObject{{"namespace", run.namespaces[job.request]},
                   {"name", job.name.empty() ? fmt::format("row {}", job.row) : asUtf8(job.name)},
                   {"start", formatTime(start.at)},
                   {"waitSeconds", (start.at - job.submit) / std::chrono::seconds(1)}});
  }
  return starts;
}

Json runJson(const Run& run) {
  Json json = JsonObject{{"name", asUtf8(run.name)},
                         {"from", formatTime(run.from)},
                         {"until", formatTime(run.until)},
                         {"total", figuresJson(run.total)}};
  JsonObject& queues = ensure(json, "queues").emplace_object();
  for (const auto& [name, figures] : run.queues) queues[name] = figuresJson(figures);
  JsonArray& stranded = ensure(json, "neverStarted").emplace_array();
  for (const Stranded& each : run.stranded) {
    stranded.push_back(JsonObject{
        {"clusterQueue", each.clusterQueue}, {"jobs", each.jobs}, {"reason", asUtf8(each.reason)}});
  }
  if (const auto& errors = run.estimates) {
    ensure(json, "estimates") = JsonObject{{"startsAsked", errors->startsAsked},
                                           {"startErrorSeconds", spreadJson(errors->startErrors)},
                                           {"waitSeconds", spreadJson(errors->waits)},
                                           {"runsAsked", errors->runsAsked},
                                           {"runErrorSeconds", spreadJson(errors->runErrors)},
                                           {"runsWithinDouble", errors->runsWithinDouble}};
  }
  return json;
}

}  // namespace

std::string formatSpan(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f}s", seconds);
  if (seconds < 2 * 3600) return fmt::format("{:.0f}m", seconds / 60);
  if (seconds < 48 * 3600) return fmt::format("{:.1f}h", seconds / 3600);
  return fmt::format("{:.1f}d", seconds / 86400);
}

Table tableOf(const std::vector<Run>& runs, bool wide, std::string_view arrow) {
  Table table{{"CLUSTERQUEUE"}};
  for (const Measure& measure : kMeasures) {
    if (wide || !measure.wide) table.front().emplace_back(measure.heading);
  }
  std::set<std::string> names;
  std::vector<const Figures*> totals;
  for (const Run& run : runs) {
    totals.push_back(&run.total);
    for (const auto& [name, figures] : run.queues) names.insert(name);
  }
  for (const std::string& name : names) {
    std::vector<const Figures*> sides;
    sides.reserve(runs.size());
    for (const Run& run : runs)
      sides.push_back(run.queues.contains(name) ? &run.queues.at(name) : nullptr);
    table.push_back(rowOf(name, sides, wide, arrow));
  }
  if (names.size() > 1) table.push_back(rowOf("TOTAL", totals, wide, arrow));
  return table;
}

std::vector<std::string> remarksOn(const Run& run) {
  std::vector<std::string> remarks;
  std::size_t unexplained = run.total.neverStarted;
  for (const Stranded& each : run.stranded) {
    if (remarks.size() == kMostReasonsShown) break;
    unexplained -= each.jobs;
    remarks.push_back(
        fmt::format("{} of {} jobs never started: {}", each.jobs, run.total.jobs, each.reason));
  }
  if (unexplained > 0)
    remarks.push_back(fmt::format("{} more never started; -o json says why", unexplained));
  if (run.total.stoppedByLimit > 0) {
    remarks.push_back(fmt::format("{} of {} jobs reached their limit and were stopped",
                                  run.total.stoppedByLimit, run.total.jobs));
  }
  if (const auto& errors = run.estimates) {
    remarks.push_back(
        fmt::format("{} of {} waiting jobs got a start estimate; its median error was {}, on a "
                    "median wait of {}",
                    errors->startErrors.count, errors->startsAsked,
                    formatWait(errors->startErrors, &Spread::median),
                    formatWait(errors->waits, &Spread::median)));
  }
  if (const auto& errors = run.estimates; errors && errors->runErrors.count > 0) {
    remarks.push_back(
        fmt::format("{} of {} run times came from history; {} were within a factor of two",
                    errors->runErrors.count, errors->runsAsked, errors->runsWithinDouble));
  }
  return remarks;
}

Json documentOf(const Trace& trace, const std::vector<Run>& runs, bool withStarts) {
  Json document;
  ensure(document, "trace") =
      JsonObject{{"source", asUtf8(trace.source)}, {"jobs", trace.jobs.size()}};
  JsonArray& all = ensure(document, "runs").emplace_array();
  for (const Run& run : runs) {
    all.push_back(runJson(run));
    if (withStarts) ensure(all.back(), "starts") = startsJson(trace, run);
  }
  return document;
}

}  // namespace muster::simulate
