#pragma once

#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Only for this folder's sources.
namespace muster::net {

template <auto Release>
struct ReleaseWith {
  template <class T>
  void operator()(T* object) const {
    Release(object);
  }
};
template <class T, auto Release>
using Owned = std::unique_ptr<T, ReleaseWith<Release>>;

using OwnedCertificate = Owned<X509, X509_free>;
using OwnedKey = Owned<EVP_PKEY, EVP_PKEY_free>;

// Up to the first that does not parse.
std::vector<OwnedCertificate> readCertificates(std::string_view pem);
// Null if it does not parse or needs a password.
OwnedKey readPrivateKey(std::string_view pem);
std::string toPem(const X509* certificate);
// Adds OpenSSL's own reason, and clears it.
Error opensslError(std::string_view what);

}  // namespace muster::net
