#pragma once

#include <string>

#include "tests/simulation/server/object.h"

namespace muster::simulation {

// One line that says what a change did.
std::string describe(const Change& change);

}  // namespace muster::simulation
