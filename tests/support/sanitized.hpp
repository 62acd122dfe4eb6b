#pragma once

namespace plait::test {

// A sanitizer keeps what has been freed, and UCX runs without CMA under it.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

}  // namespace plait::test
