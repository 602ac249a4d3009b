#pragma once

#include <string>
#include <string_view>

#include "lifecycle/advance.h"

namespace muster::lifecycle {

// To the schema's limit for a message. The cut falls between UTF-8 sequences.
void shorten(std::string& message);

// A Workload's next status while the rules work on it.
class Draft {
 public:
  explicit Draft(const Facts& given);

  const Facts& facts;
  // In whole seconds, as conditions store it.
  const Time now;
  Step step;

  api::WorkloadStatus& status() { return step.status; }
  // Leaves a condition that already says this as it is, so that an edit alone causes no write.
  void set(std::string_view type, bool value, std::string_view reason, std::string message);
  void tell(std::string reason, std::string message, bool warning = false);
  // Whether the moment has come. If not, the step asks to be looked at again then.
  bool reached(Time moment);
};

}  // namespace muster::lifecycle
