#include <gmock/gmock.h>

#include "base/encoding.h"
#include "base/patch.h"
#include "install/certificate_keeper.h"
#include "install/keys.h"
#include "install/objects.h"
#include "install/webhook_keeper.h"
#include "net/log.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scratch.h"
#include "tests/support/scripted_api_server.h"

namespace muster::install {
namespace {

using std::chrono::minutes;
using testing::HasSubstr;

// Holds what `install --dry-run` prints, and answers the keepers' requests from it.
class Keepers : public testing::Test {
 protected:
  Keepers() {
    log::setLevel(log::Level::Off);
    for (Manifest& manifest : manifests({})) {
      if (manifest.resource == api::kCustomResourceDefinitions) {
        ensure(manifest.object, "spec", "versions") = nullptr;
      }
      objects[manifest.resource.plural + "/" + keyOf(manifest.object).name] = manifest.object;
    }
  }

  void answer(test::ScriptedApiServer::Call& call) {
    const kube::Request& request = call.request;
    if (request.verb == kube::Verb::Create) {
      Json review;
      ensure(review, "status", "userInfo", "username") = user;
      return call.reply(201, review);
    }
    const std::string name = request.resource.plural + "/" + request.key.name;
    if (request.verb == kube::Verb::Apply) objects.emplace(name, call.body());
    if (!objects.contains(name)) return call.reply(404);
    Json& object = objects[name];
    if (request.verb == kube::Verb::MergePatch) {
      if (at(call.body(), "metadata", "resourceVersion") !=
          at(object, "metadata", "resourceVersion")) {
        return call.reply(409);
      }
      applyMergePatch(object, call.body());
      ensure(object, "metadata", "resourceVersion") = std::to_string(++writes);
    }
    call.reply(200, object);
  }

  void runFor(Duration span) {
    for (const Time end = clock.now() + span; clock.now() < end;) {
      clock.advance(std::chrono::seconds(1));
      while (!server.open().empty()) answer(server.next());
    }
  }

  CertificateKeeper& certificateKeeper(const api::Config& config = api::defaultConfig()) {
    auto& keeper = keepers.emplace_back(
        clock, server, config, [this](const net::Certificate& given) { served.push_back(given); });
    keeper.start([this](const Error& error) { gaveUp = error.message; });
    return keeper;
  }

  void expectTrusted(const net::Certificate& certificate) {
    const std::string bundle = readKeys(objects[kSecret]).bundle;
    EXPECT_TRUE(net::verifyChain(certificate.certificatePem, bundle, net::CertificateUse::Server,
                                 clock.now()));
    for (const TrustHolder& holder : trustHolders(api::defaultConfig())) {
      EXPECT_THAT(serialize(objects[holder.resource.plural + "/" + holder.name]),
                  HasSubstr(encodeBase64(bundle)));
    }
  }

  const JsonArray& webhooks() { return items(at(objects[kWebhooks], "webhooks")); }

  static constexpr const char* kSecret = "secrets/kueue-webhook-server-cert";
  static constexpr const char* kWebhooks = "mutatingwebhookconfigurations/muster";
  test::ManualScheduler clock;
  test::ScriptedApiServer server;
  std::map<std::string, Json> objects;
  std::string user = "system:serviceaccount:kueue-system:kueue-controller-manager";
  int writes = 0;
  std::vector<net::Certificate> served;
  std::string gaveUp;
  std::deque<CertificateKeeper> keepers;
};

TEST_F(Keepers, ReplicasThatRaceAgreeOnOneCertificateAndThenWriteNothing) {
  certificateKeeper();
  certificateKeeper();
  runFor(minutes(3));
  ASSERT_EQ(served.size(), 2);
  EXPECT_EQ(served[0], served[1]);
  expectTrusted(served[0]);
  EXPECT_EQ(writes, 1 + trustHolders(api::defaultConfig()).size());
}

TEST_F(Keepers, ADeletedSecretComesBackOnlyWhileMusterIsInstalled) {
  certificateKeeper();
  runFor(minutes(1));
  objects.erase(kSecret);
  runFor(minutes(1));
  ASSERT_EQ(served.size(), 2);
  expectTrusted(served[1]);

  objects.clear();
  runFor(minutes(1));
  EXPECT_EQ(gaveUp, "") << "a replica that serves goes on";
  certificateKeeper();
  runFor(minutes(1));
  EXPECT_THAT(gaveUp, HasSubstr("muster install"));
  EXPECT_TRUE(objects.empty());
}

TEST_F(Keepers, WhateverIsLostOfTheSecretEveryReplicaIsTrustedAtEveryMoment) {
  std::vector<net::Certificate> serving(2);
  for (net::Certificate& own : serving) {
    keepers.emplace_back(clock, server, api::defaultConfig(), [&own](const auto& it) { own = it; })
        .start([](const Error& error) { FAIL() << error.message; });
    runFor(std::chrono::seconds(5));
  }
  const auto isTrusted = [&](const net::Certificate& certificate) {
    const auto bundle = decodeBase64(asText(at(webhooks().front(), "clientConfig", "caBundle")));
    return static_cast<bool>(net::verifyChain(certificate.certificatePem, *bundle,
                                              net::CertificateUse::Server, clock.now()));
  };
  using Parts = std::vector<const char*>;
  for (const Parts& lost : {Parts{}, Parts{"ca.key"}, Parts{"ca.key", "ca.crt", "tls.key"}}) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the keepers change the original.
    const net::Certificate former = serving[0];
    if (lost.empty()) objects.erase(kSecret);
    for (const char* part : lost) ensure(objects[kSecret], "data").as_object().erase(part);
    for (int second = 0; second < 40; ++second) {
      runFor(std::chrono::seconds(1));
      ASSERT_TRUE(isTrusted(serving[0]) && isTrusted(serving[1])) << lost.size() << " " << second;
    }
    EXPECT_NE(serving[0], former);
    EXPECT_EQ(serving[0], serving[1]);
    runFor(minutes(11));
    EXPECT_FALSE(isTrusted(former)) << "its key may have leaked";
    EXPECT_TRUE(isTrusted(serving[0]));
  }
}

TEST_F(Keepers, ACertificateFromAFolderIsReloadedOnceBothFilesMatch) {
  const test::ScratchFolder folder;
  api::Config config = api::defaultConfig();
  config.internalCertManagement.enable = false;
  config.webhook.certDir = folder.path();
  const std::vector pairs = {*net::makeAuthority("a", clock.now()),
                             *net::makeAuthority("b", clock.now())};
  for (const net::Certificate& pair : pairs) {
    folder.write("tls.crt", pair.certificatePem);
    runFor(minutes(1));
    folder.write("tls.key", pair.keyPem);
    if (keepers.empty()) certificateKeeper(config);
    runFor(minutes(1));
  }
  EXPECT_EQ(served, pairs);
  EXPECT_TRUE(server.calls.empty());
}

TEST_F(Keepers, TheWebhookForDefaultQueuesExistsOnlyWhileTheyDo) {
  const std::size_t installed = webhooks().size();
  WebhookKeeper keeper(clock, server);
  keeper.start();
  keeper.setDefaultQueueNamespaces({"a", "b"});
  runFor(minutes(1));
  ASSERT_EQ(webhooks().size(), installed + 1);
  EXPECT_EQ(at(webhooks().back(), "failurePolicy"), "Fail");
  EXPECT_THAT(serialize(at(webhooks().back(), "namespaceSelector")),
              testing::AllOf(HasSubstr(R"(["a","b"])"), HasSubstr("kube-system")));

  WebhookKeeper starting(clock, server);
  starting.start();
  runFor(minutes(1));
  EXPECT_EQ(writes, 1) << "a replica that has not listed the queues leaves the list alone";

  keeper.setDefaultQueueNamespaces({});
  runFor(std::chrono::seconds(1));
  EXPECT_EQ(webhooks().size(), installed);
}

TEST_F(Keepers, APersonIsExemptOnlyUnderMustersFieldManagers) {
  const auto exemption = [&] {
    WebhookKeeper keeper(clock, server);
    keeper.start();
    runFor(minutes(1));
    return std::string(
        asText(at(items(at(webhooks().front(), "matchConditions")).at(1), "expression")));
  };
  EXPECT_EQ(exemption(), "request.userInfo.username != \"" + user + "\"");
  user = "o\"neil";
  EXPECT_THAT(exemption(), testing::AllOf(HasSubstr(R"("o\"neil" ||)"), HasSubstr("fieldManager")));
}

}  // namespace
}  // namespace muster::install
