#pragma once

#include "cli/typing/reading.h"

namespace muster::cli {

// What the cluster that the line names has of that kind. Nothing if it does not answer quickly.
Words offersOf(Offer offer, const Reading& line);

}  // namespace muster::cli
