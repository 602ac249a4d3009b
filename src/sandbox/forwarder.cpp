#include "sandbox/forwarder.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <deque>
#include <thread>

#include "sandbox/health.h"
#include "sandbox/process.h"

namespace muster::sandbox {
namespace {

struct Backend {
  explicit Backend(int number) : port(number) {}

  int port;
  std::atomic<int> missedProbes = 0;
};

[[noreturn]] void probeForEver(Backend& backend) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    backend.missedProbes = isHealthy(backend.port, "/readyz") ? 0 : backend.missedProbes + 1;
  }
}

// `attach` is bind or connect.
Descriptor loopbackSocket(int port, int (*attach)(int, const sockaddr*, socklen_t)) {
  Descriptor opened(socket(AF_INET, SOCK_STREAM, 0));
  const int on = 1;
  setsockopt(opened.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(opened.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (attach(opened.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return Descriptor();
  }
  return opened;
}

bool copyOnce(int from, int to) {
  std::array<char, 16384> buffer{};
  const ssize_t size = recv(from, buffer.data(), buffer.size(), 0);
  return size > 0 && send(to, buffer.data(), size, MSG_NOSIGNAL) == size;
}

// A frozen backend never closes its connections, so they are cut once it stays silent.
void relay(Descriptor client, Descriptor server, const Backend& backend) {
  constexpr int kPollMilliseconds = 500;
  const int missedBefore = backend.missedProbes;
  std::array<pollfd, 2> ends{{{client.get(), POLLIN}, {server.get(), POLLIN}}};
  while (backend.missedProbes < missedBefore + 2) {
    if (poll(ends.data(), ends.size(), kPollMilliseconds) <= 0) continue;
    if (ends[0].revents != 0 && !copyOnce(client.get(), server.get())) return;
    if (ends[1].revents != 0 && !copyOnce(server.get(), client.get())) return;
  }
}

void dispatch(Descriptor client, std::deque<Backend>& backends, std::size_t turn) {
  // One that has only just started has not passed a probe yet, and is better than none.
  for (const bool healthyOnly : {true, false}) {
    for (std::size_t i = 0; i < backends.size(); ++i) {
      const Backend& backend = backends[(turn + i) % backends.size()];
      if (healthyOnly && backend.missedProbes > 0) continue;
      Descriptor server = loopbackSocket(backend.port, connect);
      if (server.get() >= 0) return relay(std::move(client), std::move(server), backend);
    }
  }
}

}  // namespace

Result<> forward(int port, const std::vector<int>& backendPorts) {
  const Descriptor listener = loopbackSocket(port, bind);
  if (listener.get() < 0 || listen(listener.get(), SOMAXCONN) != 0) {
    return Error{fmt::format("cannot listen on 127.0.0.1:{}; another program may have it", port)};
  }
  std::deque<Backend> backends;
  for (const int each : backendPorts) {
    std::thread(probeForEver, std::ref(backends.emplace_back(each))).detach();
  }
  for (std::size_t turn = 0;; ++turn) {
    Descriptor client(accept(listener.get(), nullptr, nullptr));
    if (client.get() < 0) continue;
    std::thread(dispatch, std::move(client), std::ref(backends), turn).detach();
  }
}

}  // namespace muster::sandbox
