#pragma once

#include <dlfcn.h>

#include <string>

#include "paths/gpu/driver.hpp"

namespace plait::gpu {

// A vendor's library, loaded at run time so that Plait also starts on a machine without it. It is never
// unloaded: drivers leave threads and exit handlers behind.
class VendorLibrary {
 public:
  explicit VendorLibrary(const char* file) : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error(std::string("no GPU driver: ") + dlerror());
  }

  static bool is_loaded(const char* file) { return dlopen(file, RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

  template <typename Function>
  bool try_to_bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    return function != nullptr;
  }
  template <typename Function>
  void bind(Function*& function, const char* name) const {
    if (!try_to_bind(function, name)) throw Error(std::string("the GPU driver is too old: it lacks ") + name);
  }

 private:
  void* handle_;
};

}  // namespace plait::gpu

// For symbol lists. Vendors' headers rename most calls to a numbered version, so the name is expanded before
// it is quoted.
#define PLAIT_QUOTE(name) #name
#define PLAIT_DECLARE_CALL(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
#define PLAIT_BIND_CALL(name) library.bind(name, PLAIT_QUOTE(name));
