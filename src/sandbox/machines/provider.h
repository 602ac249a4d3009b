#pragma once

#include "base/result.h"
#include "kube/session.h"

namespace muster::sandbox::machines {

// Creates the CRDs of both machine APIs and OpenShift's namespace for machines.
Result<> defineKinds(kube::Session& session);

// Plays the machine controllers and the cloud behind them, until the process is ended.
void runProvider(kube::ClusterAccess access);

}  // namespace muster::sandbox::machines
