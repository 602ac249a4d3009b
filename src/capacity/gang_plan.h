#pragma once

#include "capacity/booking.h"
#include "capacity/layout.h"

namespace muster::capacity {

// See Board::book.
Plan planGang(Layout& layout, Booking booking, bool mayBuy);

}  // namespace muster::capacity
