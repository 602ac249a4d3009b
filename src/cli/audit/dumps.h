#pragma once

#include "survey/survey.h"

namespace muster::cli {

// Reads what `kubectl get -o json` or `-o yaml` has saved. "-" is stdin. The evidence is as of the
// moment that the oldest file was written. If `ns` is not empty, other namespaces are skipped.
Result<survey::Survey> readDumps(const std::vector<std::string>& paths, const std::string& ns,
                                 const gpu::Accelerators& accelerators);

}  // namespace muster::cli
