#include "runtime/measurement/figure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace plait::measurement {

Figure summarise(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t last = samples.size() - 1;
  return {std::midpoint(samples[last / 2], samples[(last + 1) / 2]),
          (samples[last - last / 4] - samples[last / 4]) / 2};
}

Figure sample(const std::function<double()>& take) {
  constexpr std::size_t kFewest = 5;
  constexpr std::size_t kMost = 41;
  constexpr double kTolerance = 0.002;
  std::vector<double> samples;
  while (true) {
    samples.push_back(take());
    if (samples.size() < kFewest) continue;
    const Figure figure = summarise(samples);
    const double doubt = figure.spread / std::sqrt(samples.size());
    if (doubt <= kTolerance * figure.median || samples.size() == kMost) return figure;
  }
}

}  // namespace plait::measurement
