#include "sandbox/supervisor.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/json.h"
#include "net/file.h"
#include "net/log.h"
#include "sandbox/plan.h"

namespace muster::sandbox {
namespace {

constexpr const char* kRunsFile = "processes.json";

class Supervisor {
 public:
  Supervisor(const Folder& folder, Plan plan) : folder_(folder), plan_(std::move(plan)) {}

  void run() {
    constexpr timespec kTick{.tv_nsec = 100'000'000};
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) sigaddset(&signals, signal);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    runs_[kSupervisor].process = identify(getpid());
    publish();

    for (int signal = 0; (signal <= 0 || signal == SIGCHLD) && isNeeded();) {
      reap(WNOHANG);
      for (const Component& component : plan_.components) startIfWanted(component);
      signal = sigtimedwait(&signals, nullptr, &kTick);
    }
    // Nothing is kept of a sandbox that is down, so nothing needs a clean stop.
    for (const Component& each : plan_.components) sendSignal(runs_[each.name].process, SIGKILL);
    reap(0);
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool isNeeded() {
    char byte = 0;
    const ssize_t got = confirmed_ ? 1 : read(STDIN_FILENO, &byte, 1);
    confirmed_ = got > 0;
    return got != 0 && folder_.holdsSandbox();
  }

  void startIfWanted(const Component& component) {
    Run& run = runs_[component.name];
    if (run.process.pid != 0 && run.ending.empty()) return;
    if (access(folder_.wanted(component.name).c_str(), F_OK) != 0) return;
    if (Clock::now() < notBefore_[component.name]) return;
    removeSocketsOf(component);
    const auto process = spawn({.command = component.command,
                                .directory = folder_.state(""),
                                .log = folder_.log(component.name)});
    if (!process) {
      log::error("{}", process.error().message);
      return postpone(component.name);
    }
    log::info("started {} as process {}", component.name, process->pid);
    run = {.process = *process};
    publish();
  }

  // etcd does not start over those that a killed etcd has left.
  void removeSocketsOf(const Component& component) const {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.state(""), ignored)) {
      if (entry.path().filename().string().starts_with(component.name + "-") &&
          entry.is_socket(ignored)) {
        unlink(entry.path().c_str());
      }
    }
  }

  void postpone(const std::string& name) {
    notBefore_[name] = Clock::now() + std::chrono::seconds(2);
  }

  void reap(int options) {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, options)) > 0;) {
      for (auto& [name, run] : runs_) {
        if (run.process.pid != pid || !run.ending.empty()) continue;
        run.ending = describeExit(status);
        log::info("{} {}", name, run.ending);
        if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
          postpone(name);
        } else {
          unlink(folder_.wanted(name).c_str());
        }
      }
      publish();
    }
  }

  void publish() const {
    JsonObject json;
    for (const auto& [name, run] : runs_) {
      json[name] = JsonObject{
          {"pid", run.process.pid}, {"birth", run.process.birth}, {"ending", run.ending}};
    }
    if (auto written = net::writeFile(folder_.state(kRunsFile), serialize(json)); !written) {
      log::error("{}", written.error().message);
    }
  }

  const Folder& folder_;
  Plan plan_;
  Runs runs_;
  std::map<std::string, Clock::time_point> notBefore_;
  bool confirmed_ = false;
};

}  // namespace

Runs readRuns(const Folder& folder) {
  const auto text = net::readFile(folder.state(kRunsFile));
  const auto json = parseJson(text ? *text : "{}");
  if (!json) return {};
  Runs runs;
  for (const auto& [name, run] : members(*json)) {
    runs[name] = {.process = {static_cast<pid_t>(asInteger(at(run, "pid")).value_or(0)),
                              std::string(asText(at(run, "birth")))},
                  .ending = std::string(asText(at(run, "ending")))};
  }
  return runs;
}

Result<> supervise(const Folder& folder) {
  auto plan = readPlan(folder);
  if (!plan) return plan.error();
  Supervisor(folder, *std::move(plan)).run();
  return {};
}

}  // namespace muster::sandbox
