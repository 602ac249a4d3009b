#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controllers/autoscaler/source.h"

namespace muster::controllers::autoscaler {

// The groups and Machines of OpenShift's Machine API, or of Cluster API.
class MachineApi {
 public:
  // An empty namespace means all.
  MachineApi(Site site, const std::string& apiGroup, const std::string& ns,
             const std::function<void()>& wake);

  std::vector<Source*> sources();
  // Adds all of its objects, or none if some cannot be read. Returns false while it is still
  // reading for the first time.
  bool addTo(capacity::autoscale::Snapshot& snapshot);

 private:
  struct Hardware {
    ResourceList capacity;
    StringMap labels;
    bool answered = false;
    bool wanted = false;
    net::Handle pending;
  };

  // Adds what a group's template reports and the group does not declare. Returns false while one is
  // being read for the first time.
  bool completeFromTemplates(capacity::Shared<api::MachineGroup>& groups);
  void readHardware(Hardware& hardware, const api::InfrastructureRef& reference,
                    std::size_t attempt);

  Site site_;
  std::function<void()> wake_;
  SourceOf<api::MachineGroup> sets_;
  std::optional<SourceOf<api::MachineGroup>> deployments_;
  SourceOf<api::Machine> machines_;
  // Each provider has its own kind of template, so these are read and not watched.
  std::map<std::string, Hardware> hardware_;
};

}  // namespace muster::controllers::autoscaler
