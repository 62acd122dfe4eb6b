#pragma once

#include <cstdint>

namespace plait::bench {

// One rank's part in what is timed.
class Operation {
 public:
  virtual ~Operation() = default;
  // Fills the sources and clears the destinations.
  virtual void prepare(std::uint64_t round) = 0;
  virtual void run() = 0;
  // Throws at the first wrong byte.
  virtual void verify(std::uint64_t round) = 0;
};

}  // namespace plait::bench
