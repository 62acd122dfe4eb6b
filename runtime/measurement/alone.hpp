#pragma once

#include <map>

#include "runtime/measurement/rig.hpp"

// What a leg does with the node to itself.
namespace plait::measurement {

// How long a timed copy should last: the clock's and the polls' microsecond is then lost in it.
inline constexpr double kCopySeconds = 200e-6;

struct Alone {
  Figure latency;  // seconds from the call until a poll finds a copy of 8 bytes done
  Figure gbps;     // with the latency taken off
};
using AloneByLeg = std::map<Leg, Alone>;

// The leg's copy that lasts `seconds` at `gbps`, or else the longest that the memory allows.
Copy copy_lasting(Leg leg, double gbps, double seconds);

// The time in which a copy's bytes were moving.
double moving_seconds(const Timing& timing, const Alone& alone);

// Throws BrokenLeg.
Alone measure_alone(Rig& rig, Leg leg);

// The medians over the GPUs, each on its fastest pull.
CopyCosts measure_costs(Rig& rig, const AloneByLeg& legs);

}  // namespace plait::measurement
