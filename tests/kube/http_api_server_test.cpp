#include <gmock/gmock.h>

#include "base/encoding.h"
#include "kube/credentials.h"
#include "kube/http_request.h"
#include "kube/session.h"
#include "net/file.h"
#include "tests/support/local_server.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scratch.h"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using test::LocalServer;
using testing::ElementsAre;
using testing::HasSubstr;

ClusterAccess accessTo(const LocalServer& server) {
  return {.server = server.url(), .connection = {.caBundle = server.caBundle()}};
}

// Answers with each of these in turn, and then with 200.
net::RequestHandler inTurn(std::vector<net::ServerResponse> responses) {
  return [responses = std::move(responses), next = std::size_t{0}](
             const net::ServerRequest&, const net::Respond& respond) mutable {
    respond(next < responses.size() ? responses[next++] : net::ServerResponse());
  };
}

TEST(HttpRequest, EachVerbHasItsMethodPathAndQuery) {
  const Key key{"ns", "a"};
  const std::vector<std::pair<Request, std::string>> cases{
      {{Verb::Get, api::kNodes, {"", "a?b#c%"}}, "GET /api/v1/nodes/a%3Fb%23c%25"},
      {{.verb = Verb::List, .resource = api::kJobs, .labelSelector = "a in (b)&c", .limit = 5},
       "GET /apis/batch/v1/jobs?labelSelector=a%20in%20%28b%29%26c&limit=5"},
      {{.verb = Verb::List, .resource = api::kPods, .resourceVersion = {"7"}, .continueToken = "t"},
       "GET /api/v1/pods?continue=t"},
      {{Verb::Create, api::kPods, key}, "POST /api/v1/namespaces/ns/pods"},
      {{Verb::Create, api::kPods, key, "eviction"}, "POST /api/v1/namespaces/ns/pods/a/eviction"},
      {{Verb::Apply, api::kPods, key, "status", "{}", "me"},
       "PATCH /api/v1/namespaces/ns/pods/a/status?fieldManager=me&force=true"},
      {{.verb = Verb::Update, .resource = api::kNodes, .key = key, .timeout = 5s},
       "PUT /api/v1/nodes/a?timeout=5s"},
      {{Verb::Delete, api::kPods, key}, "DELETE /api/v1/namespaces/ns/pods/a"},
      {{Verb::Delete, api::kPods, {"ns", ""}}, "\"\" is not the name of a Pod"},
      {{Verb::Get, api::kPods, {"ns", "a/log"}}, "\"a/log\" is not the name of a Pod"},
      {{Verb::List, api::kPods, {"..", ""}}, "\"..\" is not the name of a namespace"},
  };
  for (const auto& [request, expected] : cases) {
    const auto http = toHttp(request, false);
    EXPECT_EQ(http ? http->method + " " + http->url : http.error().message, expected);
  }
}

TEST(Describe, AFailureIsOneLineThatNamesItsCause) {
  const std::vector<std::pair<Reply, std::string>> cases{
      {{401, "{}"}, "does not accept these credentials"},
      {{404, "404 page not found\n"}, "run `muster install`"},
      {{404, R"({"kind":"Status","message":"the server could not find the requested resource"})"},
       "run `muster install`"},
      {{404, R"({"kind":"Status","reason":"NotFound","message":"no job"})"},
       "no job (404 NotFound)"},
      {{502, "<h1>Bad\ngateway</h1>"}, "<h1>Bad gateway</h1> (502)"},
      {{500}, "answered 500"},
  };
  for (const auto& [reply, expected] : cases) EXPECT_THAT(describe(reply), HasSubstr(expected));

  const ClusterAccess closed = accessTo(LocalServer(inTurn({})));
  EXPECT_EQ(describe(Session(closed).get("/version")),
            "cannot reach the API server at " + closed.server + ": connection refused");
}

TEST(HttpApiServer, AWatchGivesWholeLinesAndDropsAnUnfinishedOne) {
  const std::string big(100'000, 'x');
  const LocalServer remote(
      inTurn({{.body = "one\n\n" + big + "\ntwo\nunfini"}, {.status = 410, .body = "gone\n"}}));
  net::EventLoop loop;
  HttpApiServer server(loop, accessTo(remote));
  std::vector<std::string> lines;
  for (const int expected : {200, 410}) {
    int code = -1;
    const net::Handle watch = server.watch(
        {.resource = api::kPods, .resourceVersion = {"7"}, .timeout = 400s},
        [&](std::string_view line) { lines.emplace_back(line); },
        [&](const Reply& reply) { code = reply.code; });
    test::runUntil(loop, [&] { return code >= 0; });
    EXPECT_EQ(code, expected);
  }
  EXPECT_TRUE(lines == (std::vector<std::string>{"one", big, "two"}));
  EXPECT_EQ(remote.requests().at(0).query, (StringMap{{"watch", "true"},
                                                      {"allowWatchBookmarks", "true"},
                                                      {"resourceVersion", "7"},
                                                      {"timeoutSeconds", "400"}}));
}

TEST(Session, AListWaitsOutThrottlingAndStartsOverWhenItExpires) {
  const LocalServer remote(inTurn({
      {.body = R"({"metadata":{"continue":"old"},"items":[{"n":0}]})"},
      {.status = 410},
      {.status = 429, .headers = {{"Retry-After", "0"}}},
      {.body = R"({"metadata":{"continue":"new"},"items":[{"n":1}]})"},
      {.body = R"({"items":[{"n":2}]})"},
  }));
  const auto pods = Session(accessTo(remote)).list({.resource = api::kPods});
  ASSERT_TRUE(pods);
  EXPECT_EQ(serialize(JsonArray(pods->begin(), pods->end())),
            R"([{"n":1,"apiVersion":"v1","kind":"Pod"},{"n":2,"apiVersion":"v1","kind":"Pod"}])");
  EXPECT_EQ(lookup(remote.requests().back().query, "continue"), "new");
}

TEST(Session, OneDeeplyNestedObjectStopsNoList) {
  const std::string deep = std::string(2000, '[') + std::string(2000, ']');
  const LocalServer server(inTurn({{.body = R"({"items": [{}, {"spec": )" + deep + "}]}"}}));
  const auto jobs = Session(accessTo(server)).list({.resource = api::kJobs});
  ASSERT_TRUE(jobs) << jobs.error().message;
  EXPECT_EQ(jobs->size(), 2);
}

TEST(Session, ARefusalThatRepeatsTheTokenIsPassedOnWithoutIt) {
  const LocalServer server(inTurn({{.status = 403, .body = "s3cret-token is unknown"}}));
  ClusterAccess access = accessTo(server);
  access.token = "s3cret-token";
  EXPECT_EQ(describe(Session(access).get("/version", {})), "(hidden) is unknown (403)");
}

TEST(Credentials, ARotatedFileIsReadWithinAMinuteOrAfterA401AndABadOneIsIgnored) {
  const test::ScratchFolder folder;
  net::EventLoop loop;
  test::ManualScheduler clock;
  const std::string authority = net::makeAuthority("ca", clock.now())->certificatePem;
  Credentials credentials(loop, clock,
                          {.token = "one",
                           .tokenFile = folder.write("token", "two\n"),
                           .caFile = folder.write("ca", authority)});
  EXPECT_EQ(credentials.current()->token, "one");
  clock.advance(1min);
  EXPECT_EQ(credentials.current()->token, "two");
  folder.write("token", "three");
  credentials.rejected(credentials.current());
  EXPECT_EQ(credentials.current()->token, "three");
  folder.write("token", "");
  folder.write("ca", authority.substr(0, 100));
  clock.advance(1min);
  EXPECT_EQ(credentials.current()->token, "three");
  EXPECT_EQ(credentials.current()->connection->caBundle, authority);
}

TEST(Credentials, AFollowedKubeconfigGivesItsNewAuthorityAndTokenButNotAnotherServers) {
  const test::ScratchFolder folder;
  net::EventLoop loop;
  test::ManualScheduler clock;
  const auto store = [&](const char* server, const std::string& token) {
    const std::string authority = net::makeAuthority(token, clock.now())->certificatePem;
    folder.write("config",
                 "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: c}}]"
                 "\nusers: [{name: c, user: {token: " +
                     token +
                     "}}]"
                     "\nclusters: [{name: c, cluster: {server: '" +
                     server + "', certificate-authority-data: " + encodeBase64(authority) + "}}]");
    return authority;
  };
  store("https://a.test", "one");
  ClusterAccess access = *loadClusterAccess({folder.path() + "/config"});
  access.followedKubeconfig = folder.path() + "/config";
  Credentials credentials(loop, clock, access);
  const std::string second = store("https://a.test", "two");
  clock.advance(2s);
  EXPECT_EQ(credentials.current()->token, "one");
  credentials.unreachable();
  EXPECT_EQ(credentials.current()->token, "two");
  EXPECT_EQ(credentials.current()->connection->caBundle, second);

  store("https://b.test", "three");
  clock.advance(1min);
  EXPECT_EQ(credentials.current()->token, "two");
  folder.write("config", "users: [");
  clock.advance(1min);
  EXPECT_EQ(credentials.current()->connection->caBundle, second);
}

struct ExecPluginTest : testing::Test {
  // A plugin that counts its runs in $RUN and then runs the script.
  ClusterAccess accessWith(const LocalServer& server, const std::string& script) const {
    ClusterAccess access = accessTo(server);
    access.exec = {.apiVersion = "client.authentication.k8s.io/v1",
                   .command = "sh",
                   .args = {"-c", R"(cd "$DIR"; echo >> runs; RUN=$(wc -l < runs); )" + script},
                   .env = {{"DIR", folder.path()}},
                   .interactiveMode = "Never"};
    return access;
  }
  static std::string printing(const std::string& status) {
    return "cat <<END\napiVersion: client.authentication.k8s.io/v1\nkind: "
           "ExecCredential\nstatus: " +
           status + "\nEND";
  }
  static std::vector<std::string> tokensSeen(const LocalServer& server) {
    std::vector<std::string> tokens;
    for (const auto& request : server.requests())
      tokens.emplace_back(request.header("authorization"));
    return tokens;
  }

  test::ScratchFolder folder;
};

TEST_F(ExecPluginTest, ATokenIsKeptUntilA401) {
  const LocalServer remote(inTurn({{}, {.status = 401}}));
  Session session(
      accessWith(remote, printing("{token: t$RUN, expirationTimestamp: '2999-01-01T00:00:00Z'}")));
  for (int call = 0; call < 4; ++call) session.get("/");
  EXPECT_THAT(tokensSeen(remote), ElementsAre("Bearer t1", "Bearer t1", "Bearer t2", "Bearer t2"));
}

TEST_F(ExecPluginTest, WaitingRequestsShareOneRunAndAnExpiredTokenIsFetchedAgain) {
  const LocalServer remote(inTurn({}));
  net::EventLoop loop;
  HttpApiServer server(
      loop,
      accessWith(remote, printing("{token: t$RUN, expirationTimestamp: '2001-01-01T00:00:00Z'}")));
  int answered = 0;
  for (const int expected : {2, 4}) {
    const auto count = [&](const Reply&) { ++answered; };
    const net::Handle first = server.get("/", {}, count);
    static_cast<void>(server.get("/cancelled", {}, count));
    const net::Handle second = server.get("/", {}, count);
    test::runUntil(loop, [&] { return answered == expected; });
  }
  EXPECT_THAT(tokensSeen(remote), ElementsAre("Bearer t1", "Bearer t1", "Bearer t2", "Bearer t2"));
}

TEST_F(ExecPluginTest, APluginLearnsOfTheClusterAndCanGiveACertificateAsJson) {
  const LocalServer remote(inTurn({}));
  const net::Certificate pair =
      remote.issue({.commonName = "me", .use = net::CertificateUse::Client});
  Json reply =
      JsonObject{{"apiVersion", "client.authentication.k8s.io/v1"}, {"kind", "ExecCredential"}};
  ensure(reply, "status") =
      JsonObject{{"clientCertificateData", pair.certificatePem}, {"clientKeyData", pair.keyPem}};
  folder.write("reply", serialize(reply));
  ClusterAccess access =
      accessWith(remote, R"(printf %s "$KUBERNETES_EXEC_INFO" > info; cat reply)");
  access.exec->clusterInfo = JsonObject{{"server", "s"}};
  ASSERT_TRUE(Session(access).get("/").ok());
  EXPECT_EQ(net::inspectCertificate(remote.requests().at(0).peerCertificates)->commonName, "me");
  EXPECT_EQ(serialize(at(*parseJson(*net::readFile(folder.path() + "/info")), "spec")),
            R"({"interactive":false,"cluster":{"server":"s"}})");
}

TEST_F(ExecPluginTest, AFailureNamesItsCauseButNeverTheOutput) {
  const LocalServer remote(inTurn({}));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"echo secret; echo please log in >&2; exit 2", "exit code 2: please log in"},
      {"echo '{secret'", "neither JSON nor YAML"},
      {"echo '{kind: ExecCredential, apiVersion: v0, status: {token: secret}}'",
       "no ExecCredential of version"},
      {printing("{}"), "neither a token nor a certificate"},
      {printing("{clientKeyData: secret}"), "no PEM certificate"},
      {printing("{token: secret, expirationTimestamp: soon}"), "is not a time"},
  };
  for (const auto& [script, message] : cases) {
    const Reply reply = Session(accessWith(remote, script)).get("/");
    EXPECT_TRUE(reply.neverSent);
    EXPECT_THAT(describe(reply), HasSubstr(message));
    EXPECT_THAT(describe(reply), testing::Not(HasSubstr("secret")));
  }
  ClusterAccess missing = accessWith(remote, "");
  missing.exec->command = "muster-no-such-plugin";
  missing.exec->installHint = "Install it first.";
  EXPECT_THAT(describe(Session(missing).get("/")), HasSubstr("Install it first."));
  EXPECT_TRUE(remote.requests().empty());
}

}  // namespace
}  // namespace muster::kube
