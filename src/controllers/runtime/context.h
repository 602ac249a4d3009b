#pragma once

#include <functional>

#include "controllers/cluster.h"
#include "controllers/runtime/reader.h"
#include "engine/engine.h"
#include "kube/event_recorder.h"
#include "kube/writer.h"

namespace muster::controllers {

class MultiKueueController;

// What every controller works with. It outlives them all.
struct Context {
  net::Scheduler& scheduler;
  const api::Config& config;
  Cluster& cluster;
  engine::Engine& engine;
  kube::Writer& writer;
  Reader& reader;
  kube::EventRecorder& events;
  // Asks for a pass over the keys that wait.
  std::function<void()> wake;
  // Another controller decides, and whatever it has admitted stands.
  bool mirrors = false;
  // Null unless this replica leads and may send jobs to other clusters.
  MultiKueueController* multiKueue = nullptr;
};

}  // namespace muster::controllers
