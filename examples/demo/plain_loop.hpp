// The prices as one would compute them without kiln: the demo's yardstick for speed and for accuracy.
#pragma once

#include "table.hpp"

namespace demo {

void plain_loop(const Table& table, float rate, float volatility, Prices& prices);

}  // namespace demo
