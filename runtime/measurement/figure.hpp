#pragma once

#include <functional>
#include <vector>

namespace plait::measurement {

struct Figure {
  double median = 0;
  double spread = 0;  // half the distance between the quartiles
};

// There must be at least one sample.
Figure summarise(std::vector<double> samples);

// Takes 5 samples, and up to 41 for as long as their median is in doubt.
Figure sample(const std::function<double()>& take);

}  // namespace plait::measurement
