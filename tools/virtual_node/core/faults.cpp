#include "tools/virtual_node/core/faults.hpp"

#include <algorithm>

namespace plait::vnode {

bool Faults::has(Fault::Kind kind, int gpu) const {
  return std::ranges::any_of(faults_,
                             [&](const Fault& fault) { return fault.kind == kind && fault.a == gpu; });
}

bool Faults::drops_bytes(const Path& path) const {
  return std::ranges::any_of(faults_, [&](const Fault& fault) {
    return fault.kind == Fault::Kind::drop_p2p && path.crosses(fault.a, fault.b);
  });
}

bool Faults::fails_copy(const Path& path) {
  bool fails = false;
  for (Fault& fault : faults_) {
    if (fault.kind != Fault::Kind::fail_copy || fault.nth == 0) continue;
    const bool counts = fault.a == kHost ? path.touches_host() : path.crosses(fault.a, fault.b);
    if (counts && --fault.nth == 0) fails = true;
  }
  return fails;
}

}  // namespace plait::vnode
