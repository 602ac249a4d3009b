#pragma once

#include <string>

#include "insight/audit/workload_record.h"

namespace muster::cli {

// NAME or workload/NAME, or KIND/NAME of an owner, as kubectl takes and prints them.
bool isNamed(const insight::WorkloadRecord& workload, const std::string& word);
// The same, or an owner's name alone.
bool goesBy(const insight::WorkloadRecord& workload, const std::string& word);

}  // namespace muster::cli
