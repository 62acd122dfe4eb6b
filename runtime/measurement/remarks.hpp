#pragma once

#include <string>
#include <vector>

#include "runtime/measurement/alone.hpp"

namespace plait::measurement {

// What the node's owner would want to know of its rates: a line for each kind of oddity, on its worst case.
std::vector<std::string> remarks_on(const Node& node, const AloneByLeg& legs);

}  // namespace plait::measurement
