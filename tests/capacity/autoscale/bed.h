#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "capacity/autoscale/step.h"
#include "tests/support/machine_objects.h"

namespace muster::test {

// Objects by kind and name, a clock, and a machine controller that acts at once.
class ScalingBed {
 public:
  explicit ScalingBed(api::AutoscalerMode mode = api::AutoscalerMode::Beside);

  void add(Json object);
  // With its machines booted a while ago.
  void addGroup(Json group);
  void patch(const std::string& kind, const std::string& name, const Json& patch);
  void remove(const std::string& kind, const std::string& name) { objects_[kind].erase(name); }
  // Null if there is none.
  const Json& get(const std::string& kind, const std::string& name);
  std::vector<std::string> names(const std::string& kind);

  // Registers the node of one machine, or those of all that have none.
  void boot(const std::string& machine, bool withGpu = true);
  void bootAll();
  void fail(const std::string& machine);
  // Adds a pod that is bound, or else that kube-scheduler has turned down.
  void addPod(Json pod, const std::string& node = "");
  void addConsumer(const std::string& request, int number, const std::string& node = "");

  // One step, with its writes applied. Returns whether it did anything.
  bool step();
  // Steps until nothing is left to do, and again at each moment that a step asks for.
  void run(Duration span = {});
  Time now() const { return now_; }

  int replicas(const std::string& group, const std::string& kind = "MachineSet");
  // Such as "True CapacityIsFound: 1 of 1 nodes ready", or empty.
  std::string condition(const std::string& request, const char* type = "Provisioned");
  // The nodes with a steering label, and those with the shield.
  std::vector<std::string> steered();
  std::vector<std::string> shielded();

  api::AutoscalerSettings settings;
  capacity::autoscale::Memory memory;
  capacity::Shared<capacity::autoscale::ForeignLease> leases;
  std::map<Uid, Time> admittedAt;
  // None is made for these requests.
  std::map<Uid, std::string> refusedPlaceholders;
  bool fresh = true;
  std::string unreadableApi;
  bool controllerRuns = true;
  bool evictionsWork = true;
  // Writes to objects of this kind are still on their way.
  std::string slowKind;
  // Such as "MachineSet gpu ScaledUp: bought ...". Notices are among them.
  std::set<std::string> events;
  // Such as "Node gpu-1", in order.
  std::vector<std::string> writes;
  int machinesMade = 0;

 private:
  capacity::autoscale::Snapshot snapshot();
  void note(const capacity::autoscale::Subject& subject, const api::Event& event);
  void runController();

  Time now_;
  std::optional<Time> lookAgain_;
  int version_ = 0;
  std::map<std::string, int> madeBySet_;
  std::map<std::string, std::map<std::string, Json>> objects_;
};

}  // namespace muster::test
