#pragma once

namespace muster::api::annotations {

// Who made a job or put it in a queue. Only the webhook writes it, and muster copies it to the
// job's Workloads.
inline constexpr const char* kSubmitter = "muster.dev/submitter";

}  // namespace muster::api::annotations
