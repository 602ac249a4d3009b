#pragma once

#include <vector>

#include "capacity/autoscale/requests.h"

namespace muster::capacity::autoscale {

// Answers those of the open requests that want placeholders, and deletes every placeholder that
// belongs to none of them. The pods are the only record, so a restart goes on from them.
void servePlaceholders(Round& round, const std::vector<OpenRequest>& open);

}  // namespace muster::capacity::autoscale
