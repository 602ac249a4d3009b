#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "net/event_loop.h"

namespace muster::net {

// Empty if it is not set.
std::string environmentVariable(const char* name);

// Run without a shell.
struct Command {
  // Looked up in PATH unless it has a slash.
  std::string program;
  std::vector<std::string> args;
  // Added to this process's environment.
  StringMap env;
  Duration timeout = std::chrono::seconds(60);
  std::size_t maxOutputBytes = std::size_t{16} << 20;
  // Shares this process's stdin and stderr, so that the program can prompt.
  bool interactive = false;
};

struct ProcessOutput {
  // 128 plus the signal, if one ended it.
  int exitCode = 0;
  std::string out;
  std::string err;
};

// An error means that the program could not start, or passed a limit and was killed. Cancelling
// kills it too.
Handle startProcess(EventLoop& loop, const Command& command,
                    std::function<void(Result<ProcessOutput>)> done);
// The same, blocking.
Result<ProcessOutput> runProcess(const Command& command);

}  // namespace muster::net
