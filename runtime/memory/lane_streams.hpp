#pragma once

#include "runtime/process.hpp"

namespace plait {

// What a lane copies on: as many of the driver's streams as the settings say, timed if there is a timeline.
std::unique_ptr<gpu::Stream> make_lane_streams(gpu::Context& context, Process& process);

}  // namespace plait
