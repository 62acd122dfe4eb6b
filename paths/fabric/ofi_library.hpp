#pragma once

#include <rdma/fabric.h>

#include <memory>

#include "paths/fabric/nic.hpp"

namespace plait::fabric {

// libfabric's few exported calls. All others are inline, and go through the objects that these return.
struct Library {
  // Throws Error if it cannot be loaded.
  static const Library& get();

  void check(long result, const char* call) const;

  decltype(&::fi_version) fi_version;
  decltype(&::fi_getinfo) fi_getinfo;
  decltype(&::fi_dupinfo) fi_dupinfo;
  decltype(&::fi_freeinfo) fi_freeinfo;
  decltype(&::fi_fabric) fi_fabric;
  decltype(&::fi_strerror) fi_strerror;
};

struct Release {
  void operator()(fi_info* info) const { Library::get().fi_freeinfo(info); }
  void operator()(auto* object) const { fi_close(&object->fid); }
};
template <typename Object>
using Owned = std::unique_ptr<Object, Release>;

// For a call whose result is `open(&object)`.
template <typename Object, typename Open>
Owned<Object> opened(const char* call, const Open& open) {
  Object* object = nullptr;
  Library::get().check(open(&object), call);
  return Owned<Object>(object);
}

}  // namespace plait::fabric
