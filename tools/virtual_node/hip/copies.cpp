#include "tools/virtual_node/core/copies.hpp"

#include "tools/virtual_node/hip/runtime.hpp"

namespace plait::vnode::hip {
namespace {

// No stream stands for a call without "Async" in its name.
using Where = std::optional<void*>;

constexpr int kLastKind = 4;
constexpr int kByEngine = 1024;

template <typename Action>
Code issue(Where stream, const Action& action) {
  return call(Cost::copy, [&](Runtime& runtime) {
    const Turn turn(runtime, stream.value_or(nullptr));
    action(runtime.session, Issuer{.stream = turn.stream(),
                                   .peers = GpuSet().set(),
                                   .blocking = !stream,
                                   .needs_both_synchronous = true,
                                   .by_kernel = runtime.copies_by_kernel});
  });
}

Code transfer(void* to, const void* from, std::size_t bytes, int kind, Where stream) {
  return issue(stream, [&](Session& session, const Issuer& issuer) {
    require((kind >= 0 && kind <= kLastKind) || (kind == kByEngine && kMajor >= 6));
    copy(session, issuer, address_of(to), address_of(from), bytes);
  });
}

Code set(void* to, int value, std::size_t bytes, Where stream) {
  return issue(stream, [&](Session& session, const Issuer& issuer) {
    fill(session, issuer, address_of(to), std::array{static_cast<std::byte>(value)}, bytes);
  });
}

}  // namespace

extern "C" {

Code hipMemcpy(void* to, const void* from, std::size_t bytes, int kind) {
  return transfer(to, from, bytes, kind, {});
}
Code hipMemcpyHtoD(void* to, const void* from, std::size_t bytes) {
  return hipMemcpy(to, from, bytes, kLastKind);
}
Code hipMemcpyDtoH(void* to, const void* from, std::size_t bytes) {
  return hipMemcpy(to, from, bytes, kLastKind);
}
Code hipMemcpyDtoD(void* to, const void* from, std::size_t bytes) {
  return hipMemcpy(to, from, bytes, kLastKind);
}

Code hipMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind, void* stream) {
  return transfer(to, from, bytes, kind, stream);
}

Code hipMemcpyPeer(void* to, int /*to_device*/, const void* from, int /*from_device*/, std::size_t bytes) {
  return hipMemcpy(to, from, bytes, kLastKind);
}

Code hipMemcpyPeerAsync(void* to, int /*to_device*/, const void* from, int /*from_device*/, std::size_t bytes,
                        void* stream) {
  return hipMemcpyAsync(to, from, bytes, kLastKind, stream);
}

Code hipMemset(void* to, int value, std::size_t bytes) { return set(to, value, bytes, {}); }
Code hipMemsetAsync(void* to, int value, std::size_t bytes, void* stream) {
  return set(to, value, bytes, stream);
}
}

}  // namespace plait::vnode::hip
