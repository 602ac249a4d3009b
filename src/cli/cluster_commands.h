#pragma once

#include <string>

#include "cli/command.h"
#include "install/install.h"
#include "kube/kubeconfig.h"

namespace muster::cli {

struct ClusterArguments {
  kube::AccessOptions access;
  std::string configFile;

  // For install.
  std::string advertise;
  std::string image;
  bool dryRun = false;
  bool replaceApiServices = false;
  bool managerStopped = false;
  // Empty, "before" or "after".
  std::string helmHook;

  install::UninstallOptions uninstall;

  // For run.
  std::string listen;
  std::string logLevel = "info";
  bool shadow = false;
  std::string patience = "10s";
  std::string output = "table";
};

// Makes one cheap request, so that a wrong address or credential ends a command with its cause.
Result<> checkReachable(kube::Session& session);

Outcome withSession(const kube::AccessOptions& options,
                    const std::function<Result<>(kube::Session&)>& work);
void printProgress(std::string_view line);

Outcome installCommand(const ClusterArguments& arguments);
Outcome uninstallCommand(const ClusterArguments& arguments);
Outcome runCommand(const ClusterArguments& arguments);

void declareInstall(Command& root);
void declareUninstall(Command& root);
void declareRun(Command& root);

}  // namespace muster::cli
