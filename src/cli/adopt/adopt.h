#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "kube/kubeconfig.h"

namespace muster::cli {

struct AdoptArguments {
  kube::AccessOptions access;
  std::string ns;
  bool allNamespaces = false;
  // As KIND/NAME. Empty means all.
  std::vector<std::string> names;
  std::string selector;
  std::string queue = "default";
  bool overQuota = false;
  bool yes = false;
  std::string output = "table";
};

Outcome adoptCommand(const AdoptArguments& arguments);

void declareAdopt(Command& root);

}  // namespace muster::cli
