#include "runtime/transfers/channel.hpp"

#include <algorithm>

namespace plait {
namespace {

// More than any address space holds, and so far from the end of the range that no sum of lengths overflows.
constexpr std::uint64_t kLongest = std::uint64_t{1} << 57U;

}  // namespace

std::optional<Channel::Head> Channel::head() const {
  const std::uint64_t position = cursor;
  const std::uint64_t stream_end = end;
  if (position >= stream_end) return std::nullopt;

  const std::uint64_t first = retired;
  const std::uint64_t count = std::min(posted - first, kPostings);
  for (std::uint64_t message = first; message - first < count; ++message) {
    const Posting& entry = posting(message);
    const std::uint64_t offset = position - entry.begin;
    const std::uint64_t length = entry.length;
    const bool staged_only = entry.staged_only;
    // A posting that has retired meanwhile may have been read half overwritten.
    if (offset >= length || length > kLongest || retired > message) continue;
    return Head{position, message, offset, length - offset, stream_end - position, staged_only};
  }
  return std::nullopt;
}

bool Channel::claim(const Head& head, std::uint64_t bytes) {
  std::uint64_t expected = head.position;
  return cursor.compare_exchange_strong(expected, expected + bytes);
}

bool Channel::has_open_route() const {
  return std::ranges::any_of(routes, [](const StagedRoute& route) { return route.open.load(); });
}

}  // namespace plait
