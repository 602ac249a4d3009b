#pragma once

#include <string>

#include "base/result.h"

namespace muster::cli {

enum class ExitCode { Done = 0, Failed = 1, BadInput = 2, Findings = 3 };

// How a command ended. The message goes to stderr.
struct Outcome {
  ExitCode code = ExitCode::Done;
  std::string message;
};

inline Outcome failed(const Error& error) {
  return {ExitCode::Failed, error.message};
}

inline Outcome badInput(const Error& error) {
  return {ExitCode::BadInput, error.message};
}

inline Outcome outcomeOf(const Result<>& result) {
  return result ? Outcome{} : failed(result.error());
}

}  // namespace muster::cli
