#include <fmt/format.h>

#include "cli/cluster_commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/simulate/live_cluster.h"
#include "cli/simulate/simulate.h"
#include "net/file.h"
#include "net/log.h"
#include "simulate/csv_trace.h"
#include "simulate/generator.h"
#include "simulate/report.h"
#include "simulate/simulation.h"

namespace muster::cli {
namespace {

struct SimulateArguments {
  kube::AccessOptions access;
  std::vector<std::string> files;
  std::string configFile;
  std::vector<std::string> compareFiles;
  std::string compareConfigFile;

  std::string traceFile;
  std::string dates;
  std::string decimal;
  bool snapshot = false;
  bool replay = false;
  std::string assume;
  bool ignoreLimits = false;
  int generate = 0;
  std::uint64_t seed = simulate::Recipe().seed;
  double load = simulate::Recipe().load;

  std::string stopTime = "0s";
  int large = static_cast<int>(simulate::Options().largeGpus);
  bool checkEstimates = false;
  bool starts = false;
  std::string output = "table";
  std::string htmlFile;

  bool playsCluster() const { return snapshot || replay; }
};

Result<std::string> readInputFile(const std::string& path) {
  constexpr std::size_t kLargestInput = std::size_t{512} << 20;
  return net::readFile(path == "-" ? "/dev/stdin" : path, kLargestInput);
}

std::string nameOfInput(const std::string& path) {
  return path == "-" ? "stdin" : path;
}

Result<Duration> lengthOfFlag(const char* flag, const std::string& text) {
  Result<Duration> length = parseDuration(text);
  if (!length) return Error{fmt::format("{}: {}", flag, length.error().message)};
  if (*length < Duration(0)) return Error{fmt::format("{} must not be negative", flag)};
  return length;
}

Result<> applyFiles(simulate::Setup& setup, const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    const Result<std::string> text = readInputFile(file);
    if (!text) return text.error();
    const auto notes = simulate::applyManifests(setup, *text, nameOfInput(file));
    if (!notes) return notes.error();
    for (const std::string& note : *notes) printProgress(printable(note));
    setup.name += (setup.name.empty() ? "" : " + ") + nameOfInput(file);
  }
  if (setup.clusterQueues.empty()) return Error{"there is no ClusterQueue in " + setup.name};
  return {};
}

// The first, and the one to compare it with if there is one.
Result<std::vector<simulate::Setup>> setupsOf(simulate::Setup first,
                                              const SimulateArguments& arguments) {
  if (const auto applied = applyFiles(first, arguments.files); !applied) return applied.error();
  std::vector<simulate::Setup> setups{first};
  if (!arguments.compareFiles.empty() || !arguments.compareConfigFile.empty()) {
    simulate::Setup& second = setups.emplace_back(std::move(first));
    if (!arguments.compareConfigFile.empty()) {
      const Result<ConfigFile> file = readConfig(arguments.compareConfigFile);
      if (!file) return file.error();
      second.config = file->config;
      second.name += " + " + arguments.compareConfigFile;
    }
    if (const auto applied = applyFiles(second, arguments.compareFiles); !applied)
      return applied.error();
  }
  for (simulate::Setup& setup : setups) simulate::complete(setup);
  return setups;
}

Result<simulate::Trace> traceFor(const SimulateArguments& arguments, const simulate::Setup& setup,
                                 const std::optional<LiveCluster>& live) {
  if (arguments.generate > 0) {
    return simulate::generateTrace(
        setup, {static_cast<std::size_t>(arguments.generate), arguments.seed, arguments.load});
  }
  if (arguments.playsCluster()) {
    if (arguments.assume.empty()) return live->trace(setup, arguments.replay, std::nullopt);
    const Result<Duration> assumed = lengthOfFlag("--assume", arguments.assume);
    if (!assumed) return assumed.error();
    return live->trace(setup, arguments.replay, *assumed);
  }
  const Result<std::string> bytes = readInputFile(arguments.traceFile);
  if (!bytes) return bytes.error();
  simulate::Habits habits;
  if (!arguments.decimal.empty()) habits.decimalComma = arguments.decimal == "comma";
  if (!arguments.dates.empty()) habits.dayFirst = arguments.dates == "dmy";
  return simulate::readCsvTrace(*bytes, nameOfInput(arguments.traceFile), habits);
}

Result<std::vector<simulate::Run>> playAll(const std::vector<simulate::Setup>& setups,
                                           const simulate::Trace& trace,
                                           const SimulateArguments& arguments) {
  const Result<Duration> stopTime = lengthOfFlag("--stop-time", arguments.stopTime);
  if (!stopTime) return stopTime.error();
  simulate::Options options{*stopTime, static_cast<double>(arguments.large),
                            arguments.checkEstimates};
  std::vector<simulate::Run> runs;
  auto printed = std::chrono::steady_clock::now();
  for (const simulate::Setup& setup : setups) {
    options.progress = [&](std::size_t started) {
      const auto now = std::chrono::steady_clock::now();
      if (now - printed < std::chrono::seconds(2)) return;
      printed = now;
      printProgress(fmt::format("{}: {} of {} jobs have started", printable(setup.name), started,
                                trace.jobs.size()));
    };
    Result<simulate::Run> run = simulate::play(setup, trace, options);
    if (!run) return run.error();
    runs.push_back(*std::move(run));
  }
  return runs;
}

std::string formatRuns(const simulate::Trace& trace, const std::vector<simulate::Run>& runs,
                       const SimulateArguments& arguments) {
  if (arguments.output == "json" || arguments.output == "yaml") {
    return formatDocument(simulate::documentOf(trace, runs, arguments.starts), arguments.output);
  }
  std::string text;
  if (runs.size() > 1) text = printable(runs.front().name + " -> " + runs.back().name) + "\n\n";
  text += formatTable(simulate::tableOf(runs, arguments.output == "wide", " -> "));
  for (const simulate::Run& run : runs) {
    const std::vector<std::string> remarks = simulate::remarksOn(run);
    if (!remarks.empty()) text += runs.size() > 1 ? "\nWith " + printable(run.name) + ":\n" : "\n";
    for (const std::string& remark : remarks) text += printable(remark) + "\n";
  }
  return text;
}

Outcome simulateOn(const SimulateArguments& arguments, simulate::Setup base,
                   const std::optional<LiveCluster>& live) {
  const auto setups = setupsOf(std::move(base), arguments);
  if (!setups) return badInput(setups.error());
  Result<simulate::Trace> trace = traceFor(arguments, setups->front(), live);
  if (!trace) return badInput(trace.error());
  if (arguments.ignoreLimits) {
    for (simulate::Job& job : trace->jobs) job.limit.reset();
  }
  for (const std::string& note : trace->notes) printProgress(printable(note));
  const auto runs = playAll(*setups, *trace, arguments);
  if (!runs) return badInput(runs.error());
  fmt::print("{}", formatRuns(*trace, *runs, arguments));
  if (arguments.htmlFile.empty()) return {};
  return outcomeOf(net::writeFile(arguments.htmlFile, simulate::pageOf(*trace, *runs), 0644));
}

Outcome simulateCommand(const SimulateArguments& arguments) {
  if (arguments.traceFile.empty() && arguments.generate == 0 && !arguments.playsCluster()) {
    return badInput({"say which jobs to play: --trace FILE, --generate N, --snapshot or --replay"});
  }
  if (arguments.starts && arguments.output != "json" && arguments.output != "yaml") {
    return badInput({"--starts needs -o json or -o yaml"});
  }
  const Result<ConfigFile> file = readConfig(arguments.configFile);
  if (!file) return badInput(file.error());
  if (!arguments.files.empty() && !arguments.playsCluster()) {
    return simulateOn(arguments, {.config = file->config}, std::nullopt);
  }
  log::setLevel(log::Level::Off);
  Outcome played;
  const Outcome read = withSession(arguments.access, [&](kube::Session& session) -> Result<> {
    const auto live = LiveCluster::read(
        session, arguments.configFile.empty() ? std::nullopt : std::optional(file->config));
    if (!live) return live.error();
    played = simulateOn(arguments, live->setup(arguments.snapshot), *live);
    return {};
  });
  return read.code == ExitCode::Done ? played : read;
}

void declareTraceOptions(Command& command, SimulateArguments& arguments) {
  const auto option = [&](const char* name, Option::Target target, const char* about) -> Option& {
    return command.option(name, std::move(target), about).under("Jobs");
  };
  option("--trace", &arguments.traceFile, "A CSV file with submit, duration and gpus; - is stdin")
      .type("FILE");
  option("--dates", &arguments.dates, "How to read 01/02/2025, if the file does not show it")
      .oneOf({"dmy", "mdy"})
      .needs("--trace");
  option("--decimal", &arguments.decimal, "How to read 1,234, if the file does not show it")
      .oneOf({"point", "comma"})
      .needs("--trace");
  option("--generate", &arguments.generate, "So many random jobs")
      .between(1, simulate::kMostJobs)
      .excludes("--trace");
  option("--load", &arguments.load, "Their GPU time, as a part of the quota")
      .between(0.01, 100)
      .showDefault()
      .needs("--generate");
  option("--seed", &arguments.seed, "Another gives other jobs").showDefault().needs("--generate");
  option("--snapshot", &arguments.snapshot, "What runs and waits in the cluster, from now on")
      .excludes("--trace")
      .excludes("--generate");
  option("--replay", &arguments.replay, "All the cluster's Workloads again, from their creation")
      .excludes("--trace")
      .excludes("--generate")
      .excludes("--snapshot");
  option("--ignore-limits", &arguments.ignoreLimits, "As if no job had a limit of its own");
  option("--assume", &arguments.assume, "How much longer a Workload runs if nothing else says")
      .type("DURATION");
}

}  // namespace

void declareSimulate(Command& root) {
  Command& command =
      root.command("simulate", "Play jobs against queues, and try a change before making it");
  SimulateArguments& arguments = command.runs(simulateCommand);
  addAccess(command, arguments.access);
  command.option("-f,--filename", &arguments.files, "Queue manifests (default: the cluster's)")
      .type("FILE");
  addConfig(command, arguments.configFile);
  command.option("--compare", &arguments.compareFiles, "Play again with these manifests applied")
      .type("FILE");
  command.option("--compare-config", &arguments.compareConfigFile, "Play again with this --config")
      .type("FILE");
  command.option("--stop-time", &arguments.stopTime, "How long preempted pods take to go")
      .type("DURATION")
      .showDefault();
  addOutput(command, arguments.output);
  command.option("--html", &arguments.htmlFile, "Also write a report with plots").type("FILE");
  command.option("--large", &arguments.large, "The GPUs from which a job counts as large")
      .between(1, INT32_MAX)
      .showDefault();
  command.option("--starts", &arguments.starts, "Add each job's start to the JSON or YAML");
  command.option("--check-estimates", &arguments.checkEstimates,
                 "Also say how good start estimates would have been");
  declareTraceOptions(command, arguments);
  command.example("What a change of quota would do to the jobs that wait now",
                  "simulate --snapshot --compare more-quota.yaml");
  command.example("Last month's jobs, with plots",
                  "simulate -f queues.yaml --trace jobs.csv --html report.html");
  command.example("Backfill, on random jobs",
                  "simulate -f queues.yaml --compare backfill.yaml --generate 20000");
}

}  // namespace muster::cli
