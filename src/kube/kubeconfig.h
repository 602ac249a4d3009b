#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "net/http_client.h"

namespace muster::kube {

// A program that prints a credential.
struct ExecPlugin {
  std::string apiVersion;
  std::string command;
  std::vector<std::string> args;
  StringMap env;
  std::string installHint;
  // "Never", "IfAvailable" or "Always".
  std::string interactiveMode;
  // What the plugin is told of the cluster; null unless it asked.
  Json clusterInfo;
};

// Where a cluster is and who we are to it.
struct ClusterAccess {
  // A URL with no slash at its end.
  std::string server;
  // The context's or the pod's, or "default".
  std::string ns = "default";
  // Empty in a pod.
  std::string context;
  net::ConnectionSettings connection;
  std::string token;
  // These files are read again from time to time, since what they hold is rotated.
  std::string tokenFile;
  std::string caFile;
  std::string certificateFile;
  std::string keyFile;
  std::optional<ExecPlugin> exec;
  // Impersonation.
  net::Headers headers;
  // If set, the credentials and the authority that `context` has in this file are read again too.
  // An empty name stands for the default files.
  std::optional<std::string> followedKubeconfig;
};

// kubectl's flags. Empty ones take their defaults.
struct AccessOptions {
  std::string kubeconfig;
  std::string context;
  std::string serviceAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// Reads the given file, else those in KUBECONFIG, else ~/.kube/config. Where these say nothing, a
// pod uses its service account.
Result<ClusterAccess> loadClusterAccess(const AccessOptions& options);

// Refuses a kubeconfig that would have this process run a program, read a file or trust any server.
// What is no kubeconfig at all passes, and fails to load.
Result<> vetUntrustedKubeconfig(std::string_view text);
// Reads the current context of a kubeconfig that passes that test. Errors begin with `source`.
Result<ClusterAccess> loadUntrustedAccess(std::string_view text, const std::string& source);

}  // namespace muster::kube
