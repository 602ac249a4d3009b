#include "net/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "net/asio_loop.h"

namespace muster::net {
namespace {

std::vector<std::string> environmentWith(const StringMap& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!added.contains(text.substr(0, text.find('=')))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : added) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> nullTerminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns an errno.
int spawn(const Command& command, int out, int err, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  if (!command.interactive) {
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // Asio and libcurl open sockets that a child would inherit.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  std::vector<std::string> args{command.program};
  args.insert(args.end(), command.args.begin(), command.args.end());
  std::vector<std::string> environment = environmentWith(command.env);
  const int failure = posix_spawnp(&pid, command.program.c_str(), &actions, nullptr,
                                   nullTerminated(args).data(), nullTerminated(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

class Child : public std::enable_shared_from_this<Child> {
 public:
  Child(EventLoop& loop, Command command, std::function<void(Result<ProcessOutput>)> done)
      : loop_(loop),
        command_(std::move(command)),
        done_(std::move(done)),
        out_(loop.impl().io),
        err_(loop.impl().io) {}
  ~Child() { kill(); }

  void start() {
    if (const int failure = launch()) {
      pid_ = 0;
      return failAfter({}, fmt::format("cannot run {}: {}", command_.program,
                                       std::generic_category().message(failure)));
    }
    failAfter(command_.timeout, fmt::format("{} did not end within {}", command_.program,
                                            formatDuration(command_.timeout)));
    read(out_);
    read(err_);
  }

 private:
  struct Pipe {
    explicit Pipe(asio::io_context& io) : reading(io), writing(io) {}

    asio::posix::stream_descriptor reading;
    asio::posix::stream_descriptor writing;
    std::array<char, 8192> buffer{};
    std::string text;
  };

  int launch() {
    for (Pipe* pipe : {&out_, &err_}) {
      std::array<int, 2> ends{};
      if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
      pipe->reading.assign(ends[0]);
      pipe->writing.assign(ends[1]);
    }
    const int failure =
        spawn(command_, out_.writing.native_handle(), err_.writing.native_handle(), pid_);
    out_.writing.close();
    err_.writing.close();
    return failure;
  }

  void read(Pipe& pipe) {
    pipe.reading.async_read_some(
        asio::buffer(pipe.buffer),
        [weak = weak_from_this(), &pipe](ErrorCode failure, std::size_t size) {
          if (const auto self = weak.lock()) self->onRead(pipe, size, failure.failed());
        });
  }

  void onRead(Pipe& pipe, std::size_t size, bool ended) {
    if (!done_) return;
    pipe.text.append(pipe.buffer.data(), size);
    if (pipe.text.size() > command_.maxOutputBytes) {
      return finish(Error{
          fmt::format("{} printed more than {} bytes", command_.program, command_.maxOutputBytes)});
    }
    if (!ended) return read(pipe);
    if (--openPipes_ == 0) reap();
  }

  // Polling leaves SIGCHLD alone, and a program that has closed its output is about to end.
  void reap() {
    int status = 0;
    const pid_t ended = waitpid(pid_, &status, WNOHANG);
    if (ended == 0) {
      poll_ = loop_.after(std::chrono::milliseconds(2), [this] { reap(); });
      return;
    }
    pid_ = 0;
    if (ended < 0) return finish(Error{"cannot learn how " + command_.program + " ended"});
    finish(ProcessOutput{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         std::move(out_.text), std::move(err_.text)});
  }

  void failAfter(Duration delay, std::string why) {
    limit_ = loop_.after(delay, [this, why = std::move(why)] { finish(Error{why}); });
  }

  void finish(Result<ProcessOutput> result) {
    kill();
    limit_ = {};
    poll_ = {};
    std::exchange(done_, nullptr)(std::move(result));
  }

  void kill() {
    if (pid_ <= 0) return;
    ::kill(pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
    pid_ = 0;
  }

  EventLoop& loop_;
  Command command_;
  std::function<void(Result<ProcessOutput>)> done_;
  Pipe out_;
  Pipe err_;
  int openPipes_ = 2;
  pid_t pid_ = 0;
  Handle limit_;
  Handle poll_;
};

}  // namespace

std::string environmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Handle startProcess(EventLoop& loop, const Command& command,
                    std::function<void(Result<ProcessOutput>)> done) {
  const auto child = std::make_shared<Child>(loop, command, std::move(done));
  child->start();
  return Handle([child] {});
}

Result<ProcessOutput> runProcess(const Command& command) {
  EventLoop loop;
  Result<ProcessOutput> outcome;
  const Handle running = startProcess(loop, command, [&](Result<ProcessOutput> result) {
    outcome = std::move(result);
    loop.stop();
  });
  loop.run();
  return outcome;
}

}  // namespace muster::net
