#pragma once

#include <string>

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
Result<> renewKeys(Json& secret, const api::Config& config, Time now);

}  // namespace muster::install
