#pragma once

#include "simulate/spelling.h"
#include "simulate/trace.h"

namespace muster::simulate {

// `habits` are those that the user has stated. An error names the row, the column and the cause.
Result<Trace> readCsvTrace(std::string_view bytes, const std::string& fileName, Habits habits);

}  // namespace muster::simulate
