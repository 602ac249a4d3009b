#include <dlfcn.h>
#include <gmock/gmock.h>
#include <netdb.h>

#include <atomic>
#include <future>

#include "net/http_client.h"
#include "net/log.h"
#include "tests/net/raw_server.h"
#include "tests/support/local_server.h"

namespace muster::net {
namespace {

// A lookup of this name lasts until the test ends it, and never leaves the process.
constexpr std::string_view kStuckName = "stuck.test";
struct StuckLookup {
  std::promise<void> began;
  std::promise<void> mayEnd;
  std::atomic<bool> ended = false;
};
StuckLookup& stuckLookup() {
  static StuckLookup lookup;
  return lookup;
}

// Speaks to a server without TLS, at its own pace.
class RawCaller {
 public:
  RawCaller(test::LocalServer& server, std::string_view bytes)
      : socket_(test::connectTo(server.server().port())) {
    send(bytes);
  }
  ~RawCaller() { close(socket_); }

  void send(std::string_view bytes) const { test::sendAll(socket_, bytes); }
  // Empty if the server has closed the connection.
  std::string status() const {
    const std::string head = test::receiveHead(socket_);
    return head.empty() ? "" : head.substr(std::string_view("HTTP/1.1 ").size(), 3);
  }

 private:
  int socket_;
};

void answerAtOnce(const ServerRequest& /*request*/, const Respond& respond) {
  respond({});
}

// The server's "100 Continue" tells that it has read this.
std::string announce(std::size_t length) {
  return fmt::format("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
                     length);
}

TEST(ServerLimits, ARequestThatNeverEndsIsToldSo) {
  test::LocalServer server(answerAtOnce,
                           {.plain = true, .requestTimeout = std::chrono::milliseconds(200)});
  const RawCaller inItsHead(server, "GET / HT");
  const RawCaller inItsBody(server, "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf");
  EXPECT_EQ(inItsHead.status(), "408");
  EXPECT_EQ(inItsBody.status(), "408");
}

TEST(ServerLimits, AChunksSizeLineCannotGrowWithoutEnd) {
  test::LocalServer server(answerAtOnce, {.plain = true, .maxHeaderBytes = 1000});
  const RawCaller caller(
      server, "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + std::string(20'000, 'x'));
  EXPECT_EQ(caller.status(), "431");
}

TEST(ServerLimits, SlowRequestsOnEveryConnectionKeepNobodyOut) {
  test::LocalServer server(answerAtOnce, {.plain = true, .maxConnections = 2});
  const RawCaller slowest(server, announce(2));
  ASSERT_EQ(slowest.status(), "100");
  const RawCaller slow(server, announce(2));
  ASSERT_EQ(slow.status(), "100");
  EXPECT_EQ(RawCaller(server, "GET / HTTP/1.1\r\n\r\n").status(), "200");
  EXPECT_EQ(slowest.status(), "");
  slow.send("ok");
  EXPECT_EQ(slow.status(), "200");
}

TEST(ServerLimits, TheLargestRequestMakesRoomForTheOthers) {
  test::LocalServer server(answerAtOnce, {.plain = true, .maxHeldBytes = 10'000});
  const RawCaller small(server, announce(2));
  const RawCaller large(server, announce(8000));
  ASSERT_EQ(small.status() + large.status(), "100100");
  const RawCaller middling(server, announce(4000));
  EXPECT_EQ(large.status(), "503");
  ASSERT_EQ(middling.status(), "100");
  small.send("ok");
  middling.send(std::string(4000, 'x'));
  EXPECT_EQ(small.status() + middling.status(), "200200");
}

TEST(ServerLimits, ABodyCountsUntilItIsAnswered) {
  std::promise<void> handled;
  test::LocalServer server([&](const ServerRequest&, const Respond&) { handled.set_value(); },
                           {.plain = true, .maxHeldBytes = 10'000});
  const RawCaller kept(server, announce(8000) + std::string(8000, 'x'));
  handled.get_future().wait();
  const RawCaller next(server, announce(4000));
  ASSERT_EQ(next.status(), "100");
  EXPECT_EQ(next.status(), "503");
}

TEST(Http, GivingUpOnANameLookupDoesNotWaitForIt) {
  EventLoop loop;
  HttpClient client(loop);
  const auto began = stuckLookup().began.get_future();
  Handle call = client.send({.url = fmt::format("http://{}", kStuckName),
                             .settings = std::make_shared<ConnectionSettings>(ConnectionSettings{
                                 .proxyUrl = fmt::format("http://{}", kStuckName)})},
                            [](const HttpResponse&) {});
  test::runUntil(loop, [&] { return began.wait_for(Duration()) == std::future_status::ready; });
  call = {};
  EXPECT_FALSE(stuckLookup().ended);
  stuckLookup().mayEnd.set_value();
  test::runUntil(loop, [] { return stuckLookup().ended.load(); });
}

TEST(Log, UsersTextStaysOnItsLine) {
  testing::internal::CaptureStderr();
  log::warning("job {}", "a\nerror: forged\x1b[2J");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::EndsWith("job a error: forged [2J\n"));
}

}  // namespace

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  if (name == nullptr || name != kStuckName) {
    const auto real = reinterpret_cast<decltype(&::getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
    return real(name, service, hints, found);
  }
  stuckLookup().began.set_value();
  stuckLookup().mayEnd.get_future().wait_for(std::chrono::seconds(20));
  stuckLookup().ended = true;
  return EAI_AGAIN;
}

}  // namespace muster::net
