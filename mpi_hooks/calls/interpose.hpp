// The hook lies beneath any other PMPI tool, whichever is loaded first. It does its work under the PMPI
// names, which is also where Fortran bindings arrive. Its MPI names only pass the call on to the next tool.
#pragma once

#include "mpi_hooks/hook.hpp"

namespace plait::mpi {

// Has MPI make the call as it stands, with the lock released.
inline constexpr Outcome kPassOn;

// Null if the next definition of MPI_<name> is the MPI library's own.
void* next_tool(const char* name);

[[gnu::tls_model("initial-exec")]] inline thread_local unsigned calls_seen = 0;
void refuse_bypass(const char* name);

// Puts the exception in flight through the communicator's error handler. One that is not the hook's goes on.
int report_exception(MPI_Comm comm);

template <typename Real, typename Body>
int intercept(MPI_Comm comm, Real real, Body body) {
  ++calls_seen;
  if (Hook* hook = Hook::current.load(std::memory_order_acquire)) {
    try {
      const std::scoped_lock lock(*hook);
      if (const Outcome outcome = body(*hook)) return *outcome;
    } catch (...) {
      return report_exception(comm);
    }
  }
  return real();
}

}  // namespace plait::mpi

#define PLAIT_EXPORT extern "C" __attribute__((visibility("default")))

// Defines MPI_<name> and PMPI_<name>, given a function own_<name>.
#define PLAIT_EXPORT_CALL(name, parameters, arguments)                                  \
  PLAIT_EXPORT int PMPI_##name parameters { return own_##name arguments; }              \
  PLAIT_EXPORT int MPI_##name parameters {                                              \
    static const auto tool = reinterpret_cast<decltype(&MPI_##name)>(next_tool(#name)); \
    if (tool == nullptr) return own_##name arguments;                                   \
    const unsigned before = calls_seen;                                                 \
    const int error = tool arguments;                                                   \
    if (calls_seen == before) refuse_bypass(#name);                                     \
    return error;                                                                       \
  }

// The last argument gives the Outcome. It may use `hook`, and `real()` to make the call as it stands.
#define PLAIT_HOOK(name, error_comm, parameters, arguments, ...)                            \
  namespace {                                                                               \
  int own_##name parameters {                                                               \
    const auto real = [&] { return REAL(name) arguments; };                                 \
    return intercept(error_comm, real, [&](Hook& hook) -> Outcome { return __VA_ARGS__; }); \
  }                                                                                         \
  }                                                                                         \
  PLAIT_EXPORT_CALL(name, parameters, arguments)

// Applies `define(suffix, Count, Displacement)` for a call's plain form, and for its large-count form.
#if MPI_VERSION >= 4
#define PLAIT_FOR_EACH_WIDTH(define) define(, int, int) define(_c, MPI_Count, MPI_Aint)
#else
#define PLAIT_FOR_EACH_WIDTH(define) define(, int, int)
#endif
