#include "sandbox/control.h"

#include <fmt/core.h>

#include <csignal>
#include <deque>
#include <fstream>
#include <thread>

#include "net/file.h"
#include "sandbox/health.h"
#include "sandbox/supervisor.h"

namespace muster::sandbox {
namespace {

volatile std::sig_atomic_t interrupted = 0;

bool pollUntil(Duration patience, const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!done()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return true;
}

std::string lastLines(const std::filesystem::path& log) {
  constexpr std::size_t kLines = 5;
  constexpr std::size_t kWidth = 300;
  std::ifstream file(log);
  std::deque<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    lines.push_back(line.substr(0, kWidth));
    if (lines.size() > kLines) lines.pop_front();
  }
  std::string text;
  for (const std::string& line : lines) text += "\n  " + line;
  return text;
}

// `earlier` is the component's process from before it was asked to start.
Result<bool> hasStarted(const Folder& folder, const Component& component, const Run& run,
                        const ProcessId& earlier) {
  if (run.process.pid != 0 && run.ending.empty()) return isAlive(run.process);
  if (run.process != earlier) {
    const std::filesystem::path log = folder.log(component.name);
    return Error{fmt::format("{} {}. The end of {}:{}", component.name, run.ending, log.string(),
                             lastLines(log))};
  }
  auto asked = net::writeFile(folder.wanted(component.name), "");
  if (!asked) return asked.error();
  return false;
}

}  // namespace

Result<> waitFor(std::string_view what, Duration patience,
                 const std::function<Result<bool>()>& done) {
  Result<bool> last = false;
  const bool inTime = pollUntil(patience, [&] {
    last = interrupted != 0 ? Error{"interrupted"} : done();
    return !last || *last;
  });
  if (!last) return last.error();
  if (inTime) return {};
  return Error{fmt::format("gave up waiting for {} after {}", what, formatDuration(patience))};
}

void failWaitsOnInterrupt() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(signal, [](int /*signal*/) { interrupted = 1; });
  }
}

Result<> startComponents(const Folder& folder, const std::vector<Component>& components) {
  Runs earlier = readRuns(folder);
  const auto allStarted = [&]() -> Result<bool> {
    Runs runs = readRuns(folder);
    if (!isAlive(runs[kSupervisor].process)) return Error{"the sandbox was stopped meanwhile"};
    bool all = true;
    for (const Component& each : components) {
      const auto started = hasStarted(folder, each, runs[each.name], earlier[each.name].process);
      if (!started) return started.error();
      all = all && *started;
    }
    return all;
  };
  for (const Component& each : components) {
    const std::string what = fmt::format("{} (see {})", each.name, folder.log(each.name).string());
    auto ready = waitFor(what, std::chrono::minutes(2), [&]() -> Result<bool> {
      auto started = allStarted();
      if (!started || !*started) return started;
      return each.healthPath.empty() || isHealthy(each.port, each.healthPath, each.plain);
    });
    if (!ready) return ready;
  }
  return {};
}

Result<> endProcess(const ProcessId& process, Duration grace) {
  const auto ended = [&] { return !isAlive(process); };
  sendSignal(process, SIGTERM);
  sendSignal(process, SIGCONT);
  if (pollUntil(grace, ended)) return {};
  sendSignal(process, SIGKILL);
  if (pollUntil(std::chrono::seconds(30), ended)) return {};
  return Error{fmt::format("process {} does not end, even after SIGKILL", process.pid)};
}

Result<> endAll(const Folder& folder) {
  auto ended = endProcess(readRuns(folder)[kSupervisor].process, std::chrono::seconds(10));
  for (const auto& [name, run] : readRuns(folder)) {
    if (ended) ended = endProcess(run.process, Duration(0));
  }
  return ended;
}

}  // namespace muster::sandbox
