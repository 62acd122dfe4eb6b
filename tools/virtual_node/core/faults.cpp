#include "tools/virtual_node/core/faults.hpp"

#include <algorithm>

namespace plait::vnode {

bool Faults::has(Fault::Kind kind, int gpu) const {
  return std::ranges::any_of(faults_,
                             [&](const Fault& fault) { return fault.kind == kind && fault.a == gpu; });
}

std::optional<std::uint64_t> Faults::slice() const {
  const auto found = std::ranges::find(faults_, Fault::Kind::mig, &Fault::kind);
  return found == faults_.end() ? std::nullopt : std::optional(found->nth);
}

bool Faults::drops_bytes(const Path& path) const {
  return std::ranges::any_of(faults_, [&](const Fault& fault) {
    return fault.kind == Fault::Kind::drop_p2p && path.crosses(fault.a, fault.b);
  });
}

bool Faults::fails_copy(const Path& path) {
  bool fails = false;
  for (Fault& fault : faults_) {
    const bool always = fault.kind == Fault::Kind::fail_copies;
    if (!always && (fault.kind != Fault::Kind::fail_copy || fault.nth == 0)) continue;
    const bool counts = fault.a == kHost ? path.touches_host() : path.crosses(fault.a, fault.b);
    if (counts && (always || --fault.nth == 0)) fails = true;
  }
  return fails;
}

}  // namespace plait::vnode
