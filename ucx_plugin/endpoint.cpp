#include "ucx_plugin/endpoint.hpp"

#include <cstring>
#include <new>

#include "ucx_plugin/interface.hpp"

namespace plait::ucx {
namespace {

// A key says all that the runtime needs to reach a peer. An endpoint only remembers whom it was made for.
struct Endpoint : uct_ep_t {
  plait_token peer;
};

ucs_status_t create(const uct_ep_params_t* params, uct_ep_h* handle) {
  constexpr std::uint64_t kNeeded = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_IFACE_ADDR;
  if ((params->field_mask & kNeeded) != kNeeded) return UCS_ERR_INVALID_PARAM;
  auto* endpoint = new (std::nothrow) Endpoint{{params->iface}};
  if (endpoint == nullptr) return UCS_ERR_NO_MEMORY;
  std::memcpy(&endpoint->peer, params->iface_addr, sizeof endpoint->peer);
  Interface::of(params->iface).keep_polled();
  *handle = endpoint;
  return UCS_OK;
}

// `Start` is plait_get or plait_put. The runtime queues without limit, so nothing is ever left pending.
template <auto Start>
ucs_status_t transfer(uct_ep_h endpoint, const uct_iov_t* pieces, std::size_t piece_count,
                      std::uint64_t remote_address, uct_rkey_t key, uct_completion_t* completion) {
  if (piece_count == 0) return UCS_OK;
  if (piece_count > 1) return UCS_ERR_INVALID_PARAM;
  return to_ucs(Start(Interface::of(endpoint->iface).queue(), pieces->buffer,
                      reinterpret_cast<const plait_remote*>(key), remote_address,
                      pieces->length * pieces->count, complete, completion));
}

}  // namespace

uct_iface_ops_t endpoint_operations() {
  uct_iface_ops_t table{};
  table.ep_create = create;
  table.ep_destroy = [](uct_ep_h endpoint) { delete static_cast<Endpoint*>(endpoint); };
  table.ep_get_zcopy = transfer<plait_get>;
  table.ep_put_zcopy = transfer<plait_put>;
  table.ep_pending_add = [](uct_ep_h, uct_pending_req_t*, unsigned) { return UCS_ERR_BUSY; };
  table.ep_pending_purge = [](uct_ep_h, uct_pending_purge_callback_t, void*) {};
  table.ep_check = unsupported<uct_ep_check_func_t>();
  // An interface's endpoints share its queue. A copy cannot be called back, so a cancelling flush waits too.
  table.ep_flush = [](uct_ep_h endpoint, unsigned flags, uct_completion_t* completion) {
    return uct_iface_flush(endpoint->iface, flags, completion);
  };
  table.ep_fence = [](uct_ep_h endpoint, unsigned flags) { return uct_iface_fence(endpoint->iface, flags); };
  return table;
}

int is_connected(uct_ep_h endpoint, const abi::PeerAddresses* peer) {
  return (peer->field_mask & abi::kHasIfaceAddress) != 0 && peer->iface_addr != nullptr &&
         std::memcmp(peer->iface_addr, &static_cast<Endpoint*>(endpoint)->peer, sizeof(plait_token)) == 0;
}

}  // namespace plait::ucx
