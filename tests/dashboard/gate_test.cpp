#include "dashboard/gate.h"

#include <gtest/gtest.h>

namespace muster::dashboard {
namespace {

net::ServerRequest fromThePage(net::Headers headers) {
  headers.emplace_back(kPageHeader, "1");
  return {.headers = std::move(headers)};
}

int statusOf(const std::optional<net::ServerResponse>& refused) {
  return refused ? refused->status : 200;
}

TEST(Gate, AnswersOnlyUnderANameOfLoopback) {
  const Gate gate("key");
  for (const char* host : {"127.0.0.1:80", "localhost:8265", "localhost", "[::1]:1", "[::1]"})
    EXPECT_EQ(statusOf(gate.checkHost(fromThePage({{"host", host}}))), 200) << host;
  for (const char* host : {"", "example.test", "localhost.example.test:80", "127.0.0.1.test"})
    EXPECT_EQ(statusOf(gate.checkHost(fromThePage({{"host", host}}))), 403) << host;
  EXPECT_EQ(statusOf(Gate("").checkHost(fromThePage({{"host", "example.test"}}))), 200);
}

TEST(Gate, DemandsTheKeyAndTakesNoTokenInItsPlace) {
  const Gate gate("key");
  const auto shown = fromThePage({{"authorization", "Bearer key"}});
  EXPECT_EQ(statusOf(gate.checkCall(shown)), 200);
  EXPECT_EQ(gate.tokenOf(shown), "");
  for (const char* value : {"", "key", "Bearer ", "Bearer ke", "Bearer keys", "Basic key"})
    EXPECT_EQ(statusOf(gate.checkCall(fromThePage({{"authorization", value}}))), 401) << value;
  EXPECT_EQ(statusOf(gate.checkCall(fromThePage({{"x-forwarded-access-token", "key"}}))), 401);
}

TEST(Gate, TakesTheViewersTokenFromThePageOrAProxy) {
  const Gate gate("");
  for (const auto& header : net::Headers{{"authorization", "bearer abc"},
                                         {"x-forwarded-access-token", "abc"},
                                         {"x-auth-request-access-token", "abc"}}) {
    EXPECT_EQ(statusOf(gate.checkCall(fromThePage({header}))), 200);
    EXPECT_EQ(gate.tokenOf(fromThePage({header})), "abc");
  }
  EXPECT_EQ(statusOf(gate.checkCall(fromThePage({}))), 401);
  EXPECT_EQ(statusOf(gate.checkCall(fromThePage({{"authorization", "Bearer a b"}}))), 401);
}

TEST(Gate, RefusesAnotherPageEvenWithAProxysToken) {
  const Gate gate("");
  const net::Headers::value_type token{"x-forwarded-access-token", "abc"};
  EXPECT_EQ(statusOf(gate.checkCall({.headers = {token}})), 403);
  for (const char* site : {"cross-site", "same-site"})
    EXPECT_EQ(statusOf(gate.checkCall(fromThePage({token, {"sec-fetch-site", site}}))), 403);
  EXPECT_EQ(statusOf(gate.checkCall(fromThePage({token, {"sec-fetch-site", "same-origin"}}))), 200);
}

}  // namespace
}  // namespace muster::dashboard
