#include "prometheus/client.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "net/file.h"
#include "tests/net/raw_server.h"
#include "tests/support/local_server.h"

namespace muster::prom {
namespace {

using testing::HasSubstr;

constexpr const char* kTwoSamples = R"({"status":"success","data":{"resultType":"vector","result":[
  {"metric":{"a":"1"},"value":[1,"0.5"]},{"metric":{"a":"2"},"value":[1,"NaN"]}]}})";

std::string addressOf(const test::LocalServer& server) {
  return server.url().substr(std::string_view("https://").size());
}

TEST(Client, SharesEqualQuestionsOverTheConfiguredConnection) {
  test::LocalServer server([](const net::ServerRequest& /*request*/, const net::Respond& respond) {
    respond({.body = kTwoSamples});
  });
  const auto file = [](const char* name, const std::string& content) {
    std::string path = testing::TempDir() + "muster-prometheus-" + std::to_string(getpid()) + name;
    EXPECT_TRUE(net::writeFile(path, content));
    return path;
  };
  const net::Certificate own =
      server.issue({.commonName = "me", .use = net::CertificateUse::Client});
  const api::PrometheusSettings settings{.url = server.url() + "/prefix/?namespace=team",
                                         .method = api::HttpMethod::Post,
                                         .headers = {{"X-Scope-OrgID", "gpus"}},
                                         .tokenFile = file("token", "secret\n"),
                                         .caFile = file("ca", server.caBundle()),
                                         .certFile = file("crt", own.certificatePem),
                                         .keyFile = file("key", own.keyPem),
                                         .matchLabels = {{"cluster", "a"}},
                                         .maxSampleAge = Duration(0)};
  net::EventLoop loop;
  Client client(loop, *serverOf(settings));
  for (const std::string& path :
       {settings.tokenFile, settings.caFile, settings.certFile, settings.keyFile}) {
    unlink(path.c_str());
  }
  std::vector<std::size_t> sizes;
  const auto note = [&](const Result<Answer>& answer) {
    sizes.push_back(answer ? answer->samples.size() : 99);
  };
  net::Handle cancelled = client.query("up", note);
  const net::Handle second = client.query("up", note);
  const net::Handle third = client.query("up", note);
  cancelled = {};
  test::runUntil(loop, [&] { return sizes.size() >= 2; });

  EXPECT_THAT(sizes, testing::ElementsAre(1, 1));
  ASSERT_EQ(server.requests().size(), 1U);
  const net::ServerRequest request = server.requests().front();
  EXPECT_EQ(request.method + " " + request.path, "POST /prefix/api/v1/query");
  EXPECT_EQ(lookup(request.query, "namespace"), "team");
  EXPECT_EQ(net::percentDecode(request.body), R"(query=up{cluster="a"}&timeout=10s)");
  EXPECT_EQ(request.header("authorization"), "Bearer secret");
  EXPECT_EQ(request.header("x-scope-orgid"), "gpus");
  EXPECT_EQ(net::inspectCertificate(request.peerCertificates)->commonName, "me");
}

TEST(Client, TakesSeveralValuesOfASeriesOnlyFromARangeQuery) {
  const test::LocalServer server(
      [](const net::ServerRequest& /*request*/, const net::Respond& respond) {
        respond({.body = R"({"status":"success","data":{"resultType":"matrix","result":[
                   {"metric":{"a":"1"},"values":[[60,"0.5"],[120,"NaN"],[180,"1"]]}]}})"});
      },
      {.plain = true});
  const Server prometheus = *serverOf({.url = "http://" + addressOf(server)});
  net::EventLoop loop;
  Client client(loop, prometheus);
  std::optional<Result<Answer>> answer;
  const net::Handle call = client.range("up", std::chrono::hours(1), std::chrono::minutes(1),
                                        [&](const Result<Answer>& given) { answer = given; });
  test::runUntil(loop, [&] { return answer.has_value(); });

  ASSERT_TRUE(answer.value()) << answer->error().message;
  ASSERT_EQ((*answer)->courses.size(), 1U);
  EXPECT_THAT((*answer)->courses.front().points,
              testing::ElementsAre(testing::Pair(60, 0.5), testing::Pair(180, 1)));
  EXPECT_EQ(lookup(server.requests().front().query, "timeout"), "10s");
  EXPECT_THAT(Session(prometheus).query("up[1h]").error().message, HasSubstr("with a matrix"));
}

TEST(Client, PassesOnNoCredentialThatARefusalRepeats) {
  const test::LocalServer server(
      [](const net::ServerRequest& request, const net::Respond& respond) {
        respond({.status = request.header("authorization").starts_with("Bearer") ? 200 : 403,
                 .body = std::string(request.header("authorization")) + ", " +
                         std::string(request.header("x-key")) + ", " + request.query.at("key")});
      },
      {.plain = true});
  const std::string address = addressOf(server);
  Server prometheus = *serverOf({.url = "http://me:s3cret-1@" + address + "?key=s3cret%2D2",
                                 .headers = {{"X-Key", "Token s3cret-3"}}});
  EXPECT_THAT(
      Session(prometheus).query("up").error().message,
      testing::EndsWith(
          address +
          " answered 403: Basic (hidden), Token (hidden), (hidden) (check the credentials)"));
  prometheus.access.token = "s3cret-4";
  EXPECT_THAT(Session(prometheus).query("up").error().message, HasSubstr("Bearer (hidden), "));
}

TEST(Client, SendsAPostedQueryAgainWhenItsConnectionBreaks) {
  const test::RawServer server([calls = std::make_shared<int>()](int socket) {
    test::receiveHead(socket);
    if (++*calls == 1) return;
    test::sendAll(socket, "HTTP/1.1 200 OK\r\nContent-Length: " +
                              std::to_string(std::string_view(kTwoSamples).size()) + "\r\n\r\n" +
                              kTwoSamples);
    test::receiveHead(socket);
  });
  const auto answer =
      Session(*serverOf({.url = server.url(), .method = api::HttpMethod::Post})).query("up");
  ASSERT_TRUE(answer) << answer.error().message;
  EXPECT_EQ(answer->samples.size(), 1);
}

TEST(Client, NamesTheCauseOfAFailureAndHidesAPassword) {
  const auto cause = [](int status, const char* body) {
    return readAnswer({.status = status, .body = body}).error().message;
  };
  EXPECT_EQ(cause(422, R"({"status":"error","error":"too many samples"})"),
            "answered 422: too many samples");
  EXPECT_EQ(cause(200, "<html>Log in</html>"), "answered 200 (check the URL and its path)");
  EXPECT_THAT(cause(200, R"({"status":"success","data":{"resultType":"matrix"}})"),
              HasSubstr("a matrix"));
  EXPECT_EQ(serverOf({.url = "http://me:word@127.0.0.1:1/a@b"})->address(),
            "http://127.0.0.1:1/a@b");
  EXPECT_THAT(serverOf({.url = "http://127.0.0.1:1", .tokenFile = "missing"}).error().message,
              HasSubstr("prometheus.tokenFile"));
}

}  // namespace
}  // namespace muster::prom
