#include "ucx_plugin/plugin.hpp"

#include <algorithm>
#include <mutex>

#include "ucx_plugin/interface.hpp"

namespace plait::ucx {
namespace {

// Only where Plait would otherwise have worked: a machine with no GPU hears nothing.
void step_aside(const std::string& reason) {
  plait_runtime* runtime = nullptr;
  if (plait_open(nullptr, &runtime) != PLAIT_OK) return;
  tell_user(("not in use: " + reason + "; MPI programs can use plait run --mpi-hook").c_str());
  plait_close(runtime);
}

// What is made here is never freed: UCX's lists point into it until the process ends.
void attach(void* libucp) {
  static std::mutex mutex;
  static auto& seen = *new std::vector<void*>;
  const std::scoped_lock lock(mutex);
  if (std::ranges::count(seen, libucp) != 0) return;
  seen.push_back(libucp);

  const Library ucx(libucp);
  for (const Scope scope : {Scope::node, Scope::fabric}) {
    auto* component = new Component(ucx, scope);
    ucx.uct_component_register(component);
    ucx.uct_tl_register(component, new abi::Transport(describe_transport(ucx, scope)));
  }
}

}  // namespace
}  // namespace plait::ucx

void plait_ucx_attach(const void* address) noexcept try {
  try {
    if (void* libucp = plait::ucx::find_libucp(address)) plait::ucx::attach(libucp);
  } catch (const plait::ucx::UnknownUcx& error) {
    plait::ucx::step_aside(error.what());
  }
} catch (const std::exception& error) {
  plait::ucx::tell_user(error.what());
}

// The libucs that found this library in UCX_PLUGIN_PATH calls it.
extern "C" [[gnu::visibility("default")]] ucs_status_t ucs_module_global_init() {
  plait_ucx_attach(__builtin_return_address(0));
  return UCS_OK;
}
