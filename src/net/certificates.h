#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

// Everything here is PEM, and new keys are ECDSA P-256.
namespace muster::net {

struct Certificate {
  std::string certificatePem;
  std::string keyPem;

  bool empty() const { return certificatePem.empty(); }
  bool operator==(const Certificate&) const = default;
};

enum class CertificateUse { Server, Client, ServerAndClient };

struct CertificateRequest {
  // To Kubernetes, a client's user name and groups.
  std::string commonName;
  std::vector<std::string> organizations;
  // DNS names and IP addresses.
  std::vector<std::string> hosts;
  CertificateUse use = CertificateUse::Server;
  Duration lifetime = std::chrono::days(365);
};

struct CertificateInfo {
  std::string commonName;
  std::vector<std::string> organizations;
  std::vector<std::string> hosts;
  Time notBefore;
  Time notAfter;
};

struct KeyPair {
  std::string publicPem;
  std::string privatePem;
};

// Certificates are valid from an hour before `now`, since clocks differ.
Result<Certificate> makeAuthority(std::string_view commonName, Time now,
                                  Duration lifetime = std::chrono::days(3650));
Result<Certificate> issueCertificate(const Certificate& authority,
                                     const CertificateRequest& request, Time now);
// For signing service account tokens.
Result<KeyPair> makeKeyPair();

// Of the first certificate in the text.
Result<CertificateInfo> inspectCertificate(std::string_view pem);
// Each certificate of a bundle on its own.
std::vector<std::string> splitCertificates(std::string_view bundle);
// Fails unless both parts parse and the key is the certificate's.
Result<> checkKeyMatches(const Certificate& certificate);
// Describes the leaf, which comes first in `chain`, if the bundle vouches for it at `now`.
Result<CertificateInfo> verifyChain(std::string_view chain, std::string_view caBundle,
                                    CertificateUse use, Time now);

}  // namespace muster::net
