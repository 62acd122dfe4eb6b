// The plugin links to no UCX. A process may hold several, of different versions and under any names, so
// every call goes through the one that asked for the transport.
#pragma once

#include <stdexcept>

#include "ucx_plugin/uct_abi.hpp"
#include "ucx_plugin/versions.hpp"

namespace plait::ucx {

// The handle, for dlsym, of the libucp whose libucs or libuct holds `address`; null if there is none. Only
// libucp can say which version the three are. They stay loaded from here on.
void* find_libucp(const void* address);

struct UnknownUcx : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Members have the names of UCX's symbols.
struct Library {
  // Throws UnknownUcx rather than guess a layout.
  explicit Library(void* libucp);

  const Version* version;
  ucs_config_parser_t string_parser, table_parser;

  ucs_class_t* uct_base_iface_t_class;
  ucs_config_field_t* uct_iface_config_table;
  // Only a libuct built with statistics has the last two parameters.
  ucs_status_t (*uct_base_iface_t_init)(abi::BaseIface*, ucs_class_t*, int* depth, const uct_iface_ops_t*,
                                        const abi::AnyFunction* internal_operations, abi::Md*, uct_worker_h,
                                        const uct_iface_params_t*, const void* config,
                                        void* statistics_parent, const char* name);
  decltype(&::ucs_class_call_cleanup_chain) ucs_class_call_cleanup_chain;
  void (*uct_base_iface_query)(uct_iface_h, uct_iface_attr_t*);
  abi::AnyFunction uct_iface_base_query_v2 = nullptr;
  uct_iface_is_reachable_func_t uct_base_iface_is_reachable;
  void (*uct_iface_fill_info_str_buf)(const abi::PeerAddresses*, const char* format, ...);
  decltype(&::uct_worker_progress_register_safe) uct_worker_progress_register_safe;
  decltype(&::uct_worker_progress_unregister_safe) uct_worker_progress_unregister_safe;

  void (*uct_component_register)(abi::Component*);
  void (*uct_tl_register)(abi::Component*, abi::Transport*);
  decltype(abi::Component::query_md_resources) uct_md_query_single_md_resource;
  ucs_status_t (*uct_single_device_resource)(abi::Md*, const char* name, uct_device_type_t, ucs_sys_device_t,
                                             abi::Device**, unsigned* count);
  void (*uct_md_base_md_query)(abi::MdAttr*);
  decltype(abi::Component::rkey_compare) uct_base_rkey_compare;
  std::uint64_t (*ucs_get_system_id)();
};

}  // namespace plait::ucx
