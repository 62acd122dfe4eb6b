// What the transport tells UCP of itself. The costs are not measurements: they are set against cuda_ipc's so
// that UCP gives Plait the whole of every message that cuda_ipc would have had, and keeps cuda_ipc in
// reserve.
#pragma once

#include "ucx_plugin/uct_abi.hpp"
#include "ucx_plugin/versions.hpp"

namespace plait::ucx {

// Read when UCP chooses an endpoint's lanes.
void advertise_for_wireup(int gpu_generation, uct_iface_attr_t& attributes);

// Read when UCP chooses a protocol, and the lanes that it uses.
void advertise_for_protocols(int gpu_generation, const Version& version, abi::PerfAttr& estimate);

}  // namespace plait::ucx
