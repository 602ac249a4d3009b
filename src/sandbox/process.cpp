#include "sandbox/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>

namespace muster::sandbox {
namespace {

std::string firstLineOf(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

// The fields of /proc/PID/stat from the third on. The second, a name, may hold anything.
struct ProcessStat {
  static constexpr std::size_t kState = 0;
  static constexpr std::size_t kThreads = 17;
  static constexpr std::size_t kStartTime = 19;

  explicit ProcessStat(pid_t pid) {
    const std::string line = firstLineOf(fmt::format("/proc/{}/stat", pid));
    std::istringstream rest(line.substr(line.rfind(')') + 1));
    fields.assign(std::istream_iterator<std::string>(rest), {});
  }

  std::string birth() const {
    if (fields.size() <= kStartTime) return {};
    return firstLineOf("/proc/sys/kernel/random/boot_id") + "/" + fields[kStartTime];
  }
  // The first thread turns zombie while the others may still hold the process's files.
  bool ended() const { return fields[kState] == "Z" && std::stoi(fields[kThreads]) <= 1; }

  std::vector<std::string> fields;
};

[[noreturn]] void becomeChild(const Launch& launch, char** arguments, int log, pid_t parent) {
  setsid();
  if (launch.diesWithParent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(launch.input >= 0 ? launch.input : open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  // A pipe of the caller's that stayed open here would keep its reader waiting.
  constexpr int kUsualLimit = 1024;
  for (int number = STDERR_FILENO + 1; number < kUsualLimit; ++number) {
    fcntl(number, F_SETFD, FD_CLOEXEC);
  }
  for (const int number : launch.inherited) fcntl(number, F_SETFD, 0);
  if (chdir(launch.directory.c_str()) == 0) execv(arguments[0], arguments);
  perror(arguments[0]);
  _exit(127);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

ProcessId identify(pid_t pid) {
  return {pid, ProcessStat(pid).birth()};
}

bool isAlive(const ProcessId& process) {
  if (process.pid <= 0 || process.birth.empty()) return false;
  const ProcessStat stat(process.pid);
  return stat.birth() == process.birth && !stat.ended();
}

void sendSignal(const ProcessId& process, int signal) {
  // Opened before the check, the descriptor cannot name a later owner of the pid.
  const Descriptor pinned(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
  if (!isAlive(process)) return;
  if (pinned.get() >= 0) {
    syscall(SYS_pidfd_send_signal, pinned.get(), signal, nullptr, 0);
  } else {
    kill(process.pid, signal);
  }
}

Result<ProcessId> spawn(const Launch& launch) {
  const Descriptor log(open(launch.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (log.get() < 0) {
    return Error{fmt::format("cannot write {}: {}", launch.log.string(), std::strerror(errno))};
  }
  std::vector<std::string> words = launch.command;
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) becomeChild(launch, arguments.data(), log.get(), parent);
  if (child < 0) return Error{fmt::format("cannot start {}: {}", words[0], std::strerror(errno))};
  return identify(child);
}

std::string describeExit(int status) {
  if (WIFSIGNALED(status)) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return fmt::format("exited with code {}", WEXITSTATUS(status));
}

Result<ReservedPort> reservePort() {
  Descriptor reserved(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  if (bind(reserved.get(), generic, size) != 0 ||
      getsockname(reserved.get(), generic, &size) != 0 ||
      setsockopt(reserved.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    return Error{fmt::format("cannot find a free port on 127.0.0.1: {}", std::strerror(errno))};
  }
  return ReservedPort{ntohs(address.sin_port), std::move(reserved)};
}

}  // namespace muster::sandbox
