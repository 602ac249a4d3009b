#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace muster::sandbox {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// Names one process for good: a pid alone can pass to another.
struct ProcessId {
  pid_t pid = 0;
  // The machine's boot and the process's start time.
  std::string birth;

  bool operator==(const ProcessId&) const = default;
};

ProcessId identify(pid_t pid);
// A frozen process is alive. One that only waits to be reaped is not.
bool isAlive(const ProcessId& process);
// Does nothing once the process has ended, whoever has its pid now.
void sendSignal(const ProcessId& process, int signal);

struct Launch {
  std::vector<std::string> command;
  std::filesystem::path directory = "/";
  // Appended to, by stdout and stderr.
  std::filesystem::path log;
  // Becomes stdin. Without it, stdin is empty.
  int input = -1;
  // The only other descriptors that stay open.
  std::vector<int> inherited;
  bool diesWithParent = true;
};

// Starts a child in a session of its own, out of reach of the terminal's Ctrl-C.
Result<ProcessId> spawn(const Launch& launch);
// Words a status from waitpid, as in "exited with code 1".
std::string describeExit(int status);

// A free loopback port. While `socket` is open, the kernel gives the port to nobody by chance, yet
// a server can still bind it by number.
struct ReservedPort {
  int number = 0;
  Descriptor socket;
};

Result<ReservedPort> reservePort();

}  // namespace muster::sandbox
