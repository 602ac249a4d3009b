#pragma once

#include "kube/kubeconfig.h"

namespace muster::sandbox {

// Plays the kubelet of every Node in the cluster, until the process is ended.
void runKubelets(kube::ClusterAccess access);

}  // namespace muster::sandbox
