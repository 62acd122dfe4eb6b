#include "ucx_plugin/library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <ucp/api/ucp.h>

#include <algorithm>
#include <string>
#include <vector>

namespace plait::ucx {
namespace {

std::vector<std::string> loaded_objects() {
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &names);
  return names;
}

std::string object_holding(const void* address) {
  Dl_info object{};
  return dladdr(address, &object) != 0 ? object.dli_fname : "";
}

// A handle's symbols are those of its object and of what that links to, whatever else is in the process.
template <typename Pointer>
void find(void* libucp, const char* name, Pointer& pointer) {
  pointer = reinterpret_cast<Pointer>(dlsym(libucp, name));
  if (pointer == nullptr) throw UnknownUcx(std::string("this UCX lacks ") + name);
}

const Version* version_of(void* libucp) {
  decltype(&ucp_get_version) get_version = nullptr;
  find(libucp, "ucp_get_version", get_version);
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  get_version(&major, &minor, &release);
  const auto* version = std::ranges::find(kVersions, minor, &Version::minor);
  if (major == kMajorVersion && version != kVersions.end()) return version;

  const auto name = [](unsigned first, unsigned second) {
    return std::to_string(first) + '.' + std::to_string(second);
  };
  throw UnknownUcx("this is UCX " + name(major, minor) + ", and the plugin knows " +
                   name(kMajorVersion, kVersions.front().minor) + " to " +
                   name(kMajorVersion, kVersions.back().minor));
}

ucs_config_parser_t find_parser(void* libucp, const std::string& type, const char* help) {
  ucs_config_parser_t parser{};
  find(libucp, ("ucs_config_sscanf_" + type).c_str(), parser.read);
  find(libucp, ("ucs_config_clone_" + type).c_str(), parser.clone);
  find(libucp, ("ucs_config_release_" + type).c_str(), parser.release);
  find(libucp, help, parser.help);
  find(libucp, "ucs_config_doc_nop", parser.doc);
  return parser;
}

}  // namespace

void* find_libucp(const void* address) {
  const std::string asker = object_holding(address);
  for (const std::string& name : loaded_objects()) {
    void* handle = name.empty() ? nullptr : dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    const auto owner = [&](const char* symbol) { return object_holding(dlsym(handle, symbol)); };
    if (owner("ucp_get_version") == name &&
        (owner("ucs_load_modules") == asker || owner("uct_query_components") == asker)) {
      return handle;
    }
    dlclose(handle);
  }
  return nullptr;
}

Library::Library(void* libucp)
    : version(version_of(libucp)),
      string_parser(find_parser(libucp, "string", "ucs_config_help_generic")),
      table_parser(find_parser(libucp, "table", "ucs_config_help_table")) {
  find(libucp, "ucs_config_sprintf_string", string_parser.write);
  string_parser.arg = "string";

#define FIND(symbol) find(libucp, #symbol, symbol)
  FIND(uct_base_iface_t_class);
  FIND(uct_iface_config_table);
  FIND(uct_base_iface_t_init);
  FIND(ucs_class_call_cleanup_chain);
  FIND(uct_base_iface_query);
  if (version->iface_query_v2) FIND(uct_iface_base_query_v2);
  FIND(uct_base_iface_is_reachable);
  FIND(uct_iface_fill_info_str_buf);
  FIND(uct_worker_progress_register_safe);
  FIND(uct_worker_progress_unregister_safe);
  FIND(uct_component_register);
  FIND(uct_tl_register);
  FIND(uct_md_query_single_md_resource);
  FIND(uct_single_device_resource);
  FIND(uct_md_base_md_query);
  FIND(uct_base_rkey_compare);
  FIND(ucs_get_system_id);
#undef FIND
  if (uct_base_iface_t_class->size > sizeof(abi::BaseIface))
    throw UnknownUcx("this UCX has unusually large interfaces");
}

}  // namespace plait::ucx
