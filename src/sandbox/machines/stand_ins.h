#pragma once

#include "sandbox/machines/round.h"

// Stand-ins for other people's autoscalers. They share no code with muster's, and know only
// requests and node selectors. Neither scales down.
namespace muster::sandbox::machines {

struct StandInView {
  // Those that have a stand-in.
  Objects sets;
  Objects machines;
  Objects pods;
  Objects requests;
  Objects templates;
};

bool hasStandIn(const WholeObject& set);

// One answers a ProvisioningRequest with Provisioned=True as it raises the replicas, before any new
// node exists. The other knows no requests, and buys for pods that kube-scheduler has turned down.
void stepStandIns(Round& round, const StandInView& view);

}  // namespace muster::sandbox::machines
