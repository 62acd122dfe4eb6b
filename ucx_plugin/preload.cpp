// Before 1.22 UCX loads no plugins, so this library is preloaded. It gets into every process of a job, and so
// links to nothing and does nothing until a UCX first lists its transports.
#include <dlfcn.h>
#include <uct/api/uct.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "ucx_plugin/plugin.hpp"

namespace {

using Query = decltype(&uct_query_components);

// The definition that `caller` would have got without ours: a global one, or else that of its own libuct.
void* hidden_query(const void* caller) {
  if (void* global = dlsym(RTLD_NEXT, "uct_query_components")) return global;
  Dl_info object{};
  void* handle = dladdr(caller, &object) != 0 ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* own = dlsym(handle, "uct_query_components");
  dlclose(handle);
  return own;
}

void attach_plugin(const void* address_in_libuct) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(attach_plugin), &self);
  const char* slash = std::strrchr(self.dli_fname, '/');
  char path[PATH_MAX];
  std::snprintf(path, sizeof path, "%.*slibuct_plait.so.0",
                slash == nullptr ? 0 : static_cast<int>(slash + 1 - self.dli_fname), self.dli_fname);
  void* plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  void* attach = plugin == nullptr ? nullptr : dlsym(plugin, "plait_ucx_attach");
  if (attach != nullptr) {
    reinterpret_cast<decltype(&plait_ucx_attach)>(attach)(address_in_libuct);
  } else {
    std::fprintf(stderr, "plait: not in use: %s\n", dlerror());
  }
}

}  // namespace

[[gnu::visibility("default")]] ucs_status_t uct_query_components(uct_component_h** components_p,
                                                                 unsigned* num_components_p) {
  void* query = hidden_query(__builtin_return_address(0));
  if (query == nullptr) return UCS_ERR_UNSUPPORTED;
  attach_plugin(query);
  return reinterpret_cast<Query>(query)(components_p, num_components_p);
}
