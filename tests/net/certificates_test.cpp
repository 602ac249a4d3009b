#include "net/certificates.h"

#include <gmock/gmock.h>

namespace muster::net {
namespace {

using namespace std::chrono_literals;

constexpr Time kIssuedAt = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

TEST(Certificates, ALeafSaysWhatWasAskedFor) {
  const CertificateRequest request{.commonName = std::string(100, 'n'),
                                   .organizations = {"system:masters", "équipe, b"},
                                   .hosts = {"a.b.svc", "10.0.0.1", "::1"},
                                   .lifetime = 48h};
  const auto leaf = issueCertificate(*makeAuthority("ca", kIssuedAt), request, kIssuedAt);
  ASSERT_TRUE(leaf) << leaf.error().message;
  const CertificateInfo info = *inspectCertificate(leaf->certificatePem);
  EXPECT_EQ(info.commonName, request.commonName);
  EXPECT_EQ(info.organizations, request.organizations);
  EXPECT_EQ(info.hosts, request.hosts);
  EXPECT_EQ(info.notBefore, kIssuedAt - 1h);
  EXPECT_EQ(info.notAfter, kIssuedAt + 48h);
  EXPECT_TRUE(checkKeyMatches(*leaf));
}

TEST(Certificates, AChainHoldsOnlyForItsAuthorityItsUseAndItsTime) {
  const Certificate authority = *makeAuthority("ca", kIssuedAt);
  const std::string bundle = authority.certificatePem;
  const std::string namesake = makeAuthority("ca", kIssuedAt)->certificatePem;
  const Certificate client = *issueCertificate(
      authority, {.commonName = "me", .use = CertificateUse::Client, .lifetime = 1h}, kIssuedAt);
  const std::string leaf = client.certificatePem;
  const std::string signedByLeaf =
      issueCertificate(client, {.commonName = "admin", .use = CertificateUse::Client}, kIssuedAt)
          ->certificatePem;
  const auto holds = [](const std::string& chain, const std::string& trusted,
                        CertificateUse use = CertificateUse::Client, Duration later = {}) {
    return static_cast<bool>(verifyChain(chain, trusted, use, kIssuedAt + later));
  };
  EXPECT_TRUE(holds(leaf, bundle));
  EXPECT_TRUE(holds(leaf, namesake + bundle));
  EXPECT_FALSE(holds(leaf, namesake));
  EXPECT_FALSE(holds(leaf + bundle, namesake));
  EXPECT_FALSE(holds(leaf, ""));
  EXPECT_FALSE(holds("", bundle));
  EXPECT_FALSE(holds(signedByLeaf + leaf, bundle));
  EXPECT_FALSE(holds(leaf, bundle, CertificateUse::Server));
  EXPECT_FALSE(holds(leaf, bundle, CertificateUse::Client, 2h));
  EXPECT_FALSE(holds(leaf, bundle, CertificateUse::Client, -2h));
  EXPECT_THAT(splitCertificates(namesake + "text\n" + bundle),
              testing::ElementsAre(namesake, bundle));
}

TEST(Certificates, TextThatIsNoPemOrAnotherKeyIsAnError) {
  const Certificate authority = *makeAuthority("ca", kIssuedAt);
  EXPECT_FALSE(inspectCertificate("nonsense"));
  EXPECT_FALSE(issueCertificate({}, {}, kIssuedAt));
  EXPECT_FALSE(checkKeyMatches({authority.certificatePem, "nonsense"}));
  EXPECT_FALSE(checkKeyMatches({authority.certificatePem, makeKeyPair()->privatePem}));
}

}  // namespace
}  // namespace muster::net
