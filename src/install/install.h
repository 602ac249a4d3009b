#pragma once

#include <functional>
#include <string_view>

#include "install/manifests.h"
#include "kube/session.h"

namespace muster::install {

// Gets one line, with no newline, for each step.
using Progress = std::function<void(std::string_view)>;

// Safe to repeat. Returns once the kinds can be used; it does not wait for the Deployment's pods.
// It takes over from a Kueue that is stopped.
Result<> install(kube::Session& session, const Options& options, const Progress& progress);

struct UninstallOptions {
  // Start the jobs that wait.
  bool release = false;
  // Leave waiting jobs and finalizers for Kueue.
  bool handover = false;
  // Also delete the CRDs and their objects.
  bool purge = false;
  // Helm deletes the rest afterwards, so it needs no right to Secrets.
  bool helmHook = false;
};

// Fails if the options contradict each other, which is wrong usage.
Result<> checkOptions(const UninstallOptions& options);
// Safe to repeat. It finds the namespace and the configuration in the cluster.
Result<> uninstall(kube::Session& session, const UninstallOptions& options,
                   const Progress& progress);

}  // namespace muster::install
