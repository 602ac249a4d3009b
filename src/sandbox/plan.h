#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "sandbox/folder.h"

namespace muster::sandbox {

struct Options {
  int nodes = 4;
  int gpusPerNode = 8;
  int nodesPerRack = 2;
  int racksPerBlock = 2;
  // Of muster. With none, it is not installed either.
  int replicas = 1;
  // Further clusters of the same shape, to which this one sends jobs.
  int workers = 0;
  // Only etcd and kube-apiserver, beside muster.
  bool apiOnly = false;
  bool auditLog = false;
  // The machine APIs, and a provider behind them.
  bool machines = false;
  // The real Prometheus, and a simulated DCGM exporter.
  bool prometheus = false;
  // Kubernetes' own, as in NAME=true,OTHER=false.
  std::string featureGates;
  // The text of muster's configuration file, and the namespace that it names.
  std::string config;
  std::string ns;
};

// One process.
struct Component {
  std::string name;
  std::vector<std::string> command;
  // 0 if it serves nothing.
  int port = 0;
  // Answers 200 over HTTPS once it is ready. Without one, running is enough.
  std::string healthPath;
  // Its port speaks HTTP instead.
  bool plain = false;
  // Those of one stage start together, once the stage before is ready.
  int stage = 0;
};

// muster is installed before this stage starts.
inline constexpr int kMusterStage = 2;

// What a sandbox consists of. It does not change while the sandbox is up.
struct Plan {
  // Equal for equal options.
  std::string fingerprint;
  std::string server;
  // Where the API server reaches muster.
  int webhookPort = 0;
  // Both 0 without Prometheus, and in a plan that was read back.
  int prometheusPort = 0;
  int exporterPort = 0;
  std::vector<Component> components;
};

std::string fingerprintOf(const Options& options);
// Finds the programs, links them into the folder, and adds each port that it picks to `ports`.
Result<Plan> makePlan(const Folder& folder, const Options& options, std::vector<Descriptor>& ports);
Result<> writePlan(const Folder& folder, const Plan& plan);
Result<Plan> readPlan(const Folder& folder);

}  // namespace muster::sandbox
