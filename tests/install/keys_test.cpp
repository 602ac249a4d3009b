#include "install/keys.h"

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "tests/support/manual_scheduler.h"

namespace muster::install {
namespace {

using std::chrono::days;
constexpr Time kIssued = test::ManualScheduler::kStart;

Json renewedAt(Json secret, Duration age, const api::Config& config = api::defaultConfig()) {
  EXPECT_TRUE(renewKeys(secret, config, kIssued + age));
  const Keys keys = readKeys(secret);
  EXPECT_TRUE(net::checkKeyMatches(keys.serving));
  EXPECT_TRUE(net::verifyChain(keys.serving.certificatePem, keys.bundle,
                               net::CertificateUse::Server, kIssued + std::max(age, Duration(0))));
  return secret;
}

TEST(Keys, TheServingCertificateIsRenewedNinetyDaysEarlyAndNoSooner) {
  const Json first = renewedAt({}, {});
  EXPECT_EQ(renewedAt(first, days(274)), first);
  EXPECT_EQ(renewedAt(first, -days(1)), first) << "a slow clock must not start a fight";
  const Keys second = readKeys(renewedAt(first, days(276)));
  EXPECT_NE(second.serving, readKeys(first).serving);
  EXPECT_EQ(second.bundle, readKeys(first).bundle);
}

TEST(Keys, ANewAuthorityIsPublishedBeforeItSignsAndTheOldOneWhileItIsInUse) {
  const Json before = renewedAt(renewedAt({}, {}), days(3500));
  const Json announced = renewedAt(before, days(3561));
  EXPECT_EQ(net::splitCertificates(readKeys(announced).bundle).size(), 2);
  EXPECT_EQ(readKeys(announced).serving, readKeys(before).serving);
  const Json switched = renewedAt(announced, days(3562));
  EXPECT_NE(readKeys(switched).serving, readKeys(before).serving);
  EXPECT_EQ(readKeys(switched).bundle, readKeys(announced).bundle);
  EXPECT_EQ(net::splitCertificates(readKeys(renewedAt(switched, days(3563))).bundle).size(), 1);
}

TEST(Keys, AnyBrokenPartIsMendedInOneStep) {
  const Json good = renewedAt({}, {});
  for (const char* part : {"ca.crt", "ca.key", "tls.crt", "tls.key"}) {
    Json broken = good;
    ensure(broken, "data", part) = encodeBase64("rubbish");
    const Json mended = renewedAt(broken, days(1));
    EXPECT_NE(at(mended, "data", part), at(broken, "data", part)) << part;
    EXPECT_EQ(renewedAt(mended, days(1)), mended) << part;
  }
  const Keys moved = readKeys(renewedAt(good, days(1), api::defaultConfig("ops")));
  EXPECT_EQ(net::inspectCertificate(moved.serving.certificatePem)->hosts.at(0),
            "kueue-webhook-service.ops.svc");
}

}  // namespace
}  // namespace muster::install
