#pragma once

#include <string>

#include "cli/command.h"
#include "kube/kubeconfig.h"

namespace muster::cli {

struct DoctorArguments {
  kube::AccessOptions access;
  // Empty means all.
  std::string ns;
  // A configuration to try, in place of the one that the cluster holds.
  std::string configFile;
  std::string prometheusUrl;
  std::string output = "table";
};

// Fails if a link is broken.
Outcome doctorCommand(const DoctorArguments& arguments);

void declareDoctor(Command& root);

}  // namespace muster::cli
