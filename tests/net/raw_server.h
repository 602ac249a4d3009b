#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <string>
#include <thread>

namespace muster::test {

inline sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

inline void sendAll(int socket, std::string_view bytes) {
  send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

// Up to and with the empty line, or what came before the peer closed.
inline std::string receiveHead(int socket) {
  std::string head;
  for (char next = 0; !head.ends_with("\r\n\r\n") && read(socket, &next, 1) == 1;) head += next;
  return head;
}

inline int connectTo(std::uint16_t port) {
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address = loopback(port);
  return connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? socket
                                                                                           : -1;
}

// Copies both ways until either side closes.
inline void relay(int one, int other) {
  std::array<pollfd, 2> ends{{{one, POLLIN, 0}, {other, POLLIN, 0}}};
  std::array<char, 4096> buffer{};
  while (poll(ends.data(), ends.size(), -1) > 0) {
    const std::size_t from = ends[0].revents != 0 ? 0 : 1;
    const ssize_t size = read(ends[from].fd, buffer.data(), buffer.size());
    if (size <= 0) return;
    sendAll(ends[1 - from].fd, {buffer.data(), static_cast<std::size_t>(size)});
  }
}

// Plain TCP on loopback, one connection after another, for what a sound server would never do.
class RawServer {
 public:
  explicit RawServer(std::function<void(int socket)> serve) {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
    listen(listener_, 8);
    getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin_port);
    thread_ = std::thread([this, serve = std::move(serve)] {
      for (int socket = 0; (socket = accept(listener_, nullptr, nullptr)) >= 0; close(socket)) {
        serve(socket);
      }
    });
  }
  ~RawServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  std::string authority() const { return "127.0.0.1:" + std::to_string(port_); }
  std::string url() const { return "http://" + authority(); }

 private:
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::uint16_t port_ = 0;
  std::thread thread_;
};

}  // namespace muster::test
