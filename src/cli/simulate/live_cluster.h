#pragma once

#include <map>
#include <memory>

#include "kube/session.h"
#include "simulate/stored_trace.h"

namespace muster::cli {

struct Onlooker;

struct PlaceInLine {
  std::string clusterQueue;
  std::int64_t position = 0;
};

// A cluster as it was at one moment. Nothing is written to it.
class LiveCluster {
 public:
  // Without a configuration, it takes the installed muster's, or else the defaults.
  static Result<LiveCluster> read(kube::Session& session, std::optional<api::Config> config);

  // `withUsage` keeps what admission fair sharing remembers.
  simulate::Setup setup(bool withUsage) const;
  Result<simulate::Trace> trace(const simulate::Setup& setup, bool replay,
                                std::optional<Duration> assumed) const;

 private:
  api::Config config_;
  Time now_;
  std::map<Key, PlaceInLine> places_;
  std::shared_ptr<Onlooker> onlooker_;
};

}  // namespace muster::cli
