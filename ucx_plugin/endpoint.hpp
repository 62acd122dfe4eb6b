#pragma once

#include "ucx_plugin/uct_abi.hpp"

namespace plait::ucx {

// An interface's table, with only the operations on endpoints filled in.
uct_iface_ops_t endpoint_operations();

int is_connected(uct_ep_h endpoint, const abi::PeerAddresses* peer);

}  // namespace plait::ucx
