#pragma once

#include <string>
#include <string_view>

#include "api/config.h"
#include "net/certificates.h"

namespace muster::install {

// What the certificate Secret holds.
struct Keys {
  // Every authority to trust. The first signs new certificates.
  std::string bundle;
  std::string authorityKey;
  net::Certificate serving;
};

Keys readKeys(const Json& secret);

// Replaces whatever in the Secret is missing, broken or near its end, and otherwise leaves it be.
// A new authority signs nothing until the API server has had time to learn of it.
// `trusted` is a bundle that the API server is known to have.
Result<> renewKeys(Json& secret, const api::Config& config, Time now,
                   std::string_view trusted = {});
// If the Secret has lost its authority, puts back the certificates that are in use, without that
// authority's key. They then serve until their successors are trusted.
void keepKeysInUse(Json& secret, const Keys& inUse, Time now);

}  // namespace muster::install
