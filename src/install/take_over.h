#pragma once

#include "install/kueue.h"

// The steps of a take-over. muster's manifests are applied before the last. Each can be repeated.
namespace muster::install {

// Changes nothing.
Result<> checkTakeOver(Installer& installer, const Kueue& kueue, const Options& options);
// Frees the names that `wanted` shares with Kueue, and makes the CRDs safe from what installed
// them.
Result<> prepareTakeOver(Installer& installer, const Kueue& kueue, const Options& options,
                         const std::vector<Manifest>& wanted);
// Kueue's webhooks go last, so that no job can slip past both.
Result<> retireKueue(Installer& installer, const Kueue& kueue);

}  // namespace muster::install
