#pragma once

#include <string>
#include <vector>

#include "capacity/attempt.h"

// Putting a plan's faults into words.
namespace muster::capacity {

// Why no further pod of the part finds room in a state where `holder` has taken all it could. The
// message is a clause, such as "node group gpu would pass its maximum of 8 nodes".
Refusal whyNoMore(const Layout& layout, State state, fit::Holder holder, const Part& part,
                  bool mayBuy);

std::vector<std::string> caveatsOf(const Gang& gang, const Attempt& attempt);

}  // namespace muster::capacity
