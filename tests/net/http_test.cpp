#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "net/http_client.h"
#include "tests/net/raw_server.h"
#include "tests/support/local_server.h"
#include "tests/support/scratch.h"

namespace muster::net {
namespace {

using namespace std::chrono_literals;
using test::LocalServer;
using test::RawServer;
using testing::HasSubstr;
using testing::Not;

void echo(const ServerRequest& request, const Respond& respond) {
  respond({.body = request.body, .headers = {{"Retry-After", "3"}}});
}

void neverAnswer(const ServerRequest& /*request*/, const Respond& /*respond*/) {}

// A client that closes its connections before the test's servers end.
struct Caller {
  HttpResponse call(HttpRequest request, ConnectionSettings settings = {}) {
    request.settings = std::make_shared<ConnectionSettings>(std::move(settings));
    std::optional<HttpResponse> response;
    const Handle pending =
        client.send(std::move(request), [&](HttpResponse got) { response = std::move(got); });
    EXPECT_FALSE(response) << "called back before returning";
    test::runUntil(loop, [&] { return response.has_value(); });
    return response.value();
  }
  HttpResponse call(const LocalServer& server, HttpRequest request = {}) {
    request.url.insert(0, server.url());
    return call(std::move(request), {.caBundle = server.caBundle()});
  }

  EventLoop loop;
  HttpClient client{loop};
};

TEST(Http, ARequestAndItsAnswerArriveWhole) {
  const LocalServer server(echo);
  const std::string body(3'000'000, 'x');
  const HttpResponse response =
      Caller().call(server, {.method = "PATCH",
                             .url = "/a%20b?q=" + percentEncode("x&y=z/é") + "&q=2&flag&s=a+b",
                             .headers = {{"X-Group", "one"}, {"X-Group", "two"}},
                             .body = body});
  EXPECT_EQ(response.status, 200);
  EXPECT_TRUE(response.body == body);
  EXPECT_EQ(findHeader(response.headers, "retry-after"), "3");
  const ServerRequest seen = server.requests().at(0);
  EXPECT_EQ(seen.method, "PATCH");
  EXPECT_EQ(seen.path, "/a b");
  EXPECT_EQ(seen.query, (StringMap{{"q", "x&y=z/é"}, {"flag", ""}, {"s", "a b"}}));
  EXPECT_THAT(seen.headers, testing::IsSupersetOf(Headers{{"x-group", "one"}, {"x-group", "two"}}));
  EXPECT_EQ(seen.peerCertificates, "");
}

TEST(Http, OnlyATrustedServerUnderTheRightNameGetsTheRequest) {
  const LocalServer server(echo);
  const std::string stranger = makeAuthority("stranger", test::wallTime())->certificatePem;
  const std::vector<std::pair<ConnectionSettings, bool>> cases{
      {{.caBundle = server.caBundle()}, true},
      {{.caBundle = stranger + server.caBundle()}, true},
      {{.caBundle = stranger}, false},
      {{}, false},
      {{.skipVerify = true}, true},
      {{.caBundle = server.caBundle(), .serverName = "cluster.test"}, true},
      {{.caBundle = server.caBundle(), .serverName = "other.test"}, false},
  };
  Caller caller;
  for (const auto& [settings, trusted] : cases) {
    const HttpResponse response = caller.call({.url = server.url()}, settings);
    EXPECT_EQ(response.status, trusted ? 200 : 0) << response.failure;
    EXPECT_EQ(response.neverSent, !trusted);
  }
  for (const ServerRequest& seen : server.requests()) {
    EXPECT_EQ("https://" + std::string(seen.header("host")), server.url());
  }
}

TEST(Http, ANewClientCertificateGetsANewConnection) {
  const LocalServer server(echo);
  Caller caller;
  for (const std::string name : {"first", "second"}) {
    caller.call(
        {.url = server.url()},
        {.caBundle = server.caBundle(),
         .clientCertificate = server.issue({.commonName = name, .use = CertificateUse::Client})});
    EXPECT_EQ(verifyChain(server.requests().back().peerCertificates, server.caBundle(),
                          CertificateUse::Client, test::wallTime())
                  ->commonName,
              name);
  }
}

TEST(Http, ASwappedCertificateServesNewConnectionsWhileOldOnesAreReused) {
  LocalServer server(echo);
  Caller early;
  ASSERT_EQ(early.call(server).status, 200);
  const Certificate authority = *makeAuthority("next", test::wallTime());
  const Certificate next = *issueCertificate(authority, {.hosts = {"127.0.0.1"}}, test::wallTime());
  EXPECT_FALSE(server.server().setCertificate({next.certificatePem, authority.keyPem}));
  ASSERT_TRUE(server.server().setCertificate(next));
  EXPECT_EQ(early.call(server).status, 200);
  EXPECT_EQ(Caller().call(server).status, 0);
  EXPECT_EQ(Caller().call({.url = server.url()}, {.caBundle = authority.certificatePem}).status,
            200);
}

TEST(Http, ARequestPastALimitIsRefusedAndTheServerGoesOn) {
  const LocalServer server(echo, {.maxBodyBytes = 1000, .maxHeaderBytes = 1000});
  Caller caller;
  const std::string big(2000, 'x');
  EXPECT_EQ(caller.call(server, {.method = "POST", .body = big}).status, 413);
  EXPECT_EQ(
      caller
          .call(server,
                {.method = "POST", .headers = {{"Transfer-Encoding", "chunked"}}, .body = big})
          .status,
      413);
  EXPECT_EQ(caller.call(server, {.headers = {{"X-Big", big}}}).status, 431);
  EXPECT_EQ(caller.call(server, {.method = "NOT A METHOD"}).status, 400);
  EXPECT_TRUE(server.requests().empty());
  EXPECT_EQ(
      caller.call(server, {.method = "POST", .headers = {{"Expect", "100-continue"}}, .body = "ok"})
          .body,
      "ok");
  EXPECT_THAT(
      caller.call(server, {.method = "POST", .body = "four", .maxResponseBytes = 3}).failure,
      HasSubstr("larger than 3 bytes"));
}

TEST(Http, AHandlerThatThrowsOrNeverAnswersGetsAnErrorStatus) {
  const LocalServer throwing(
      [](const ServerRequest&, const Respond&) { throw std::runtime_error("bug"); });
  EXPECT_EQ(Caller().call(throwing).status, 500);
  const LocalServer mute(neverAnswer, {.requestTimeout = 1s});
  EXPECT_EQ(Caller().call(mute).status, 504);
}

TEST(Http, AFullServerMakesRoomByClosingAnIdleConnection) {
  LocalServer server(echo, {.maxConnections = 1});
  const int idle = test::connectTo(server.server().port());
  EXPECT_EQ(Caller().call(server).status, 200);
  EXPECT_EQ(test::receiveHead(idle), "");
  close(idle);
}

TEST(Http, StoppingWaitsForAnAnswerFromAnotherThread) {
  std::promise<Respond> held;
  LocalServer server(
      [&](const ServerRequest&, const Respond& respond) { held.set_value(respond); });
  auto response = std::async([&] { return Caller().call(server); });
  const Respond respond = held.get_future().get();
  std::promise<void> stopping;
  std::promise<void> stopped;
  server.loop().post([&] {
    server.server().stop([&] { stopped.set_value(); });
    stopping.set_value();
  });
  stopping.get_future().wait();
  const auto hasStopped = stopped.get_future();
  EXPECT_EQ(hasStopped.wait_for(20ms), std::future_status::timeout);
  respond({.body = "first"});
  respond({.body = "second"});
  EXPECT_EQ(response.get().body, "first");
  hasStopped.wait();
}

TEST(Http, WindingDownAnswersAndThenClosesAConnectionThatWasIdle) {
  LocalServer server(echo);
  Caller caller;
  EXPECT_EQ(findHeader(caller.call(server).headers, "connection"), "keep-alive");
  std::promise<void> stopped;
  const auto windDown = [&](Duration quiet) {
    std::promise<void> begun;
    server.loop().post([&] {
      server.server().windDown(quiet, 1h, [&] { stopped.set_value(); });
      begun.set_value();
    });
    begun.get_future().wait();
  };
  windDown(1h);
  for (int call = 0; call < 2; ++call) {
    const HttpResponse response = caller.call(server, {.method = "POST"});
    EXPECT_EQ(response.status, 200);
    EXPECT_EQ(findHeader(response.headers, "connection"), "close");
  }
  windDown(10ms);
  stopped.get_future().wait();
  EXPECT_TRUE(caller.call(server).neverSent);
}

TEST(Http, APortInUseIsAnErrorThatNamesIt) {
  LocalServer first(echo);
  EventLoop loop;
  const auto second = TlsServer::listen(
      loop, {.port = first.server().port(), .certificate = first.issue({.commonName = "x"})}, echo);
  ASSERT_FALSE(second);
  EXPECT_THAT(second.error().message, HasSubstr(std::to_string(first.server().port())));
}

TEST(Http, AFailureSaysWhetherTheRequestMayHaveArrived) {
  const LocalServer mute(neverAnswer);
  Caller caller;
  const HttpResponse timedOut = caller.call(mute, {.method = "POST", .timeout = 1s});
  EXPECT_EQ(timedOut.status, 0);
  EXPECT_FALSE(timedOut.neverSent);
  EXPECT_TRUE(caller.call(mute, {.sendBy = caller.loop.monotonic()}).neverSent);
  const HttpResponse broken = caller.call(mute, {.headers = {{"Authorization", "secret\r\nX: y"}}});
  EXPECT_TRUE(broken.neverSent);
  EXPECT_THAT(broken.failure, Not(HasSubstr("secret")));
  EXPECT_EQ(mute.requests().size(), 1);

  const std::string closed = RawServer([](int) {}).url();
  const HttpResponse refused = caller.call({.url = closed});
  EXPECT_TRUE(refused.neverSent);
  EXPECT_EQ(refused.failure, "connection refused");
}

TEST(Http, OnlyAGetIsSentAgainWhenAReusedConnectionDies) {
  for (const std::string method : {"GET", "POST"}) {
    std::atomic<int> received = 0;
    const RawServer server([&](int socket) {
      if (test::receiveHead(socket).empty()) return;
      ++received;
      test::sendAll(socket, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
      if (!test::receiveHead(socket).empty()) ++received;
    });
    Caller caller;
    ASSERT_EQ(caller.call({.url = server.url()}).status, 200);
    const HttpResponse second = caller.call({.method = method, .url = server.url()});
    EXPECT_EQ(second.status, method == "GET" ? 200 : 0);
    EXPECT_FALSE(second.neverSent);
    EXPECT_EQ(received, method == "GET" ? 3 : 2);
  }
}

TEST(Http, AStreamArrivesAsItIsSentAndCanBeCancelledFromWithin) {
  std::atomic<bool> closed = false;
  const RawServer server([&](int socket) {
    test::receiveHead(socket);
    test::sendAll(socket, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n");
    test::receiveHead(socket);
    closed = true;
  });
  Caller caller;
  std::string received;
  Handle stream;
  stream = caller.client.send({.url = server.url(),
                               .onData =
                                   [&](std::string_view data) {
                                     stream = {};
                                     received += data;
                                   }},
                              [](const HttpResponse&) { ADD_FAILURE() << "ended after a cancel"; });
  test::runUntil(caller.loop, [&] { return closed.load(); });
  EXPECT_EQ(received, "hello");
}

TEST(Http, AProxyIsAskedForTheServersAddressNotItsTlsName) {
  LocalServer server(echo);
  std::promise<std::string> asked;
  const RawServer proxy([&](int socket) {
    asked.set_value(test::receiveHead(socket));
    const int upstream = test::connectTo(server.server().port());
    test::sendAll(socket, "HTTP/1.1 200 OK\r\n\r\n");
    test::relay(socket, upstream);
    close(upstream);
  });
  const test::ScopedVariable overridden("NO_PROXY", "*");
  const HttpResponse response =
      Caller().call({.url = server.url()}, {.caBundle = server.caBundle(),
                                            .serverName = "cluster.test",
                                            .proxyUrl = "http://me:pw@" + proxy.authority()});
  ASSERT_EQ(response.status, 200) << response.failure;
  const std::string head = asked.get_future().get();
  EXPECT_THAT(head, testing::StartsWith("CONNECT " + server.url().substr(8) + " "));
  EXPECT_THAT(head, HasSubstr("Proxy-Authorization: Basic bWU6cHc="));
  EXPECT_EQ(server.requests().at(0).header("proxy-authorization"), "");
}

TEST(Http, NoProxyIsReadByGosRules) {
  struct Case {
    const char* noProxy;
    const char* url;
    bool proxied;
  };
  const test::ScopedVariable proxy("HTTPS_PROXY", "http://proxy.test");
  for (const Case& row : std::vector<Case>{
           {"x", "https://api.example.test", true},
           {"x", "https://localhost", false},
           {"x", "https://127.3.2.1:6443", false},
           {"x", "https://[::1]:6443", false},
           {"*", "https://api.example.test", false},
           {"a, Example.test", "https://API.example.test", false},
           {"example.test", "https://badexample.test", true},
           {".example.test", "https://example.test", true},
           {"*.example.test", "https://api.example.test", false},
           {"example.test:443", "https://example.test", false},
           {"example.test:443", "https://example.test:6443", true},
           {"10.96.0.0/12", "https://10.111.0.1", false},
           {"10.96.0.0/12", "https://10.112.0.1", true},
           {"fd00::/8", "https://[fd12::1]", false},
           {"[fd12::1]:443", "https://[fd12:0::1]", false},
       }) {
    const test::ScopedVariable exemptions("NO_PROXY", row.noProxy);
    EXPECT_EQ(!proxyFromEnvironment(*parseUrl(row.url)).empty(), row.proxied)
        << row.noProxy << " " << row.url;
  }
}

}  // namespace
}  // namespace muster::net
