#include "kube/delegated_auth.h"

#include <gmock/gmock.h>

#include "net/log.h"
#include "tests/support/json_literal.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scripted_api_server.h"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct DelegatedAuthTest : testing::Test {
  DelegatedAuthTest() {
    log::setLevel(log::Level::Off);
    auth.start();
  }

  Json settings(const char* allowedNames, const char* version) const {
    return JsonObject{
        {"metadata", JsonObject{{"namespace", "kube-system"},
                                {"name", "extension-apiserver-authentication"},
                                {"resourceVersion", version}}},
        {"data", JsonObject{{"client-ca-file", users.certificatePem},
                            {"requestheader-client-ca-file", proxies.certificatePem},
                            {"requestheader-allowed-names", allowedNames},
                            {"requestheader-username-headers", R"(["X-Remote-User"])"},
                            {"requestheader-uid-headers", R"(["X-Remote-Uid"])"},
                            {"requestheader-group-headers", R"(["X-Remote-Group"])"},
                            {"requestheader-extra-headers-prefix", R"(["X-Remote-Extra-"])"}}}};
  }
  void sync() {
    server.next().reply(200, JsonObject{{"metadata", JsonObject{{"resourceVersion", "1"}}},
                                        {"items", JsonArray(1, settings(R"(["proxy"])", "1"))}});
  }
  std::string certificate(const net::Certificate& authority, const char* name,
                          net::CertificateUse use = net::CertificateUse::Client) const {
    return net::issueCertificate(authority, {.commonName = name, .use = use}, clock.now())
        ->certificatePem;
  }
  void check(net::Headers headers, std::string peer = "", Reading reading = {.path = "/metrics"}) {
    auth.check({.headers = std::move(headers), .peerCertificates = std::move(peer)},
               std::move(reading),
               [this](const Verdict& verdict) { codes.push_back(verdict.code); });
  }
  void answer(std::string_view status) {
    server.next().reply(201, JsonObject{{"status", test::json(status)}});
  }

  const net::Headers claimsToBeAdmin{{"x-remote-user", "admin"},
                                     {"x-remote-group", "system:masters"}};
  const net::Headers bearer{{"authorization", "Bearer t"}};
  test::ManualScheduler clock;
  test::ScriptedApiServer server;
  DelegatedAuth auth{clock, server};
  net::Certificate proxies = *net::makeAuthority("proxies", clock.now());
  net::Certificate users = *net::makeAuthority("users", clock.now());
  std::vector<int> codes;
};

TEST_F(DelegatedAuthTest, TheProxysWordIsPassedOnWhole) {
  sync();
  check({{"x-remote-user", "ada"},
         {"x-remote-uid", "7"},
         {"x-remote-group", "a"},
         {"x-remote-group", "b"},
         {"x-remote-extra-acme.io%2fteam", "ml"}},
        certificate(proxies, "proxy"), {"g", "v1", "queues", "pending", {"ns", "q"}});
  EXPECT_EQ(at(server.next().body(), "spec"), test::json(R"({
    "user": "ada", "uid": "7", "groups": ["a", "b", "system:authenticated"],
    "extra": {"acme.io/team": ["ml"]},
    "resourceAttributes": {"verb": "get", "group": "g", "version": "v1", "resource": "queues",
                           "subresource": "pending", "namespace": "ns", "name": "q"}})"));
  answer(R"({"allowed": true})");
  EXPECT_THAT(codes, ElementsAre(200));
}

TEST_F(DelegatedAuthTest, IdentityHeadersFromAnyoneElseCountForNothing) {
  sync();
  const net::Certificate namesake = *net::makeAuthority("proxies", clock.now());
  for (const std::string& peer : {std::string(), certificate(proxies, "other"),
                                  certificate(namesake, "proxy") + namesake.certificatePem,
                                  certificate(proxies, "proxy", net::CertificateUse::Server)}) {
    check(claimsToBeAdmin, peer);
  }
  EXPECT_THAT(codes, ElementsAre(401, 401, 401, 401));

  check(claimsToBeAdmin, certificate(users, "proxy"));
  EXPECT_EQ(at(server.next().body(), "spec"), test::json(R"({
    "user": "proxy", "uid": "", "groups": ["system:authenticated"],
    "nonResourceAttributes": {"verb": "get", "path": "/metrics"}})"));
  answer(R"({"allowed": false})");
  EXPECT_EQ(codes.back(), 403);
}

TEST_F(DelegatedAuthTest, TrustFollowsTheConfigMapAndFailsClosed) {
  const std::string other = certificate(proxies, "other");
  check(claimsToBeAdmin, other);
  sync();
  server.stream().emit("MODIFIED", settings("[]", "2"));
  check(claimsToBeAdmin, other);
  server.stream().emit("MODIFIED", settings("[broken", "3"));
  check(claimsToBeAdmin, other);
  EXPECT_THAT(codes, ElementsAre(503, 200, 401));
}

TEST_F(DelegatedAuthTest, EqualQuestionsShareAReviewForTenSeconds) {
  sync();
  check(bearer);
  check(bearer);
  EXPECT_EQ(asText(at(server.next().body(), "spec", "token")), "t");
  answer(R"({"authenticated": true, "user": {"username": "scraper"}})");
  answer(R"({"allowed": true})");
  clock.advance(9s);
  check(bearer);
  check(bearer, "", {.path = "/other"});
  answer(R"({"allowed": false})");
  clock.advance(1s);
  check(bearer);
  answer(R"({"error": "expired"})");
  EXPECT_THAT(codes, ElementsAre(200, 200, 200, 403, 401));
}

TEST_F(DelegatedAuthTest, AReviewWhoseConnectionBreaksIsSentOnceMore) {
  sync();
  check(bearer);
  server.next().reply({.failure = "the connection broke"});
  EXPECT_THAT(codes, ElementsAre());
  server.next().reply({.failure = "the connection broke"});
  EXPECT_THAT(codes, ElementsAre(503));
}

TEST_F(DelegatedAuthTest, AFailedReviewAllowsNobodyAndIsNotRemembered) {
  sync();
  check(bearer);
  server.next().reply(500);
  EXPECT_THAT(codes, ElementsAre(503));
  check(bearer);
  for (int index = 0; index < 32; ++index)
    check({{"authorization", "Bearer " + std::to_string(index)}});
  EXPECT_EQ(server.open().size(), 32);
  EXPECT_THAT(codes, ElementsAre(503, 429));
}

}  // namespace
}  // namespace muster::kube
