#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/measurement/together.hpp"

namespace plait::measurement {

struct Measurement {
  Node node;
  std::vector<std::string> notes;  // what is wrong with the node, or with the measurement
  AloneByLeg alone;
  std::vector<Trial> trials;
  double seconds = 0;
};

// Hears of each step as it starts. `part_done` goes from 0 to 1.
using Progress = std::function<void(double part_done, std::string_view step)>;

// Measures the GPUs that the driver shows, and makes a context on each. Whatever touches another GPU stays as
// it is in `earlier`, which is the same node with the best rates known so far.
Measurement measure_node(gpu::Driver& driver, const Node& discovered, const Node& earlier,
                         const Progress& progress);

}  // namespace plait::measurement
