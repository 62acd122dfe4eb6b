#include "runtime/transfers/outlook.hpp"

#include <algorithm>

namespace plait {
namespace {

constexpr double kSlowest = 1e6;
constexpr double kFastest = 1e14;
constexpr double kLongestWait = 10;
constexpr std::uint64_t kAlignment = 4096;

// For numbers from a peer. One that is not a number becomes `least`.
double within(double value, double least, double most) {
  return value >= least ? std::min(value, most) : least;
}

double rate_of(const Pace& pace) { return within(pace.rate, kSlowest, kFastest); }

// A hop that is overdue is slower than it thought, and is taken to need half as long again.
double free_in(const Pace& pace, double time) {
  const double free_at = pace.free_at;
  if (free_at == 0) return 0;
  return within(free_at >= time ? free_at - time : (time - free_at) / 2, 0, kLongestWait);
}

double message_bytes(const Channel::Head& head) { return static_cast<double>(head.offset + head.rest); }

}  // namespace

RouteState direct_state(const Channel& channel, const Channel::Head& head, double time) {
  return {.rate = rate_of(channel.direct),
          .max_chunk = message_bytes(head),
          .free_in = free_in(channel.direct, time)};
}

Outlook::Outlook(const Channel& channel, const Channel::Head& head, const Allowances& allowances,
                 const CopyCosts& costs, double time, Lateness lateness) {
  if (!head.staged_only && channel.direct.rate > 0) routes_[count_++] = direct_state(channel, head, time);

  for (int number = 0; number < kMaxStagedRoutes; ++number) {
    if (!(allowances[number] > 0)) continue;
    const StagedRoute& route = channel.routes[number];
    numbers_[count_] = number;
    RouteState& state = routes_[count_++];
    state.staged = true;
    state.rate =
        within(allowances[number], kSlowest, std::min(rate_of(route.filling), rate_of(route.draining)));
    state.max_chunk = within(static_cast<double>(route.max_chunk), 1, message_bytes(head));
    state.free_in = std::max(free_in(route.filling, time), lateness.filling);
    state.landed_in = std::max(free_in(route.draining, time), lateness.draining);

    // Chunks that the second hop has yet to take.
    const Handover& handover = route.handover;
    const std::uint64_t taken = handover.taken;
    const std::uint64_t taken_bytes = handover.taken_bytes;
    const auto chunks = static_cast<double>(std::min(handover.started - taken, Handover::kDepth));
    if (chunks == 0) continue;
    const auto bytes = static_cast<double>(handover.started_bytes - taken_bytes);
    const double draining = within(chunks * costs.start + bytes / rate_of(route.draining), 0, kLongestWait);
    const double last_filled = state.free_in + ClaimModel(costs).handover();
    state.landed_in = std::max(state.landed_in + draining, last_filled + draining / chunks);
  }
}

std::uint64_t claim_length(const Channel::Head& head, double wanted, std::uint64_t most) {
  const auto bytes =
      static_cast<std::uint64_t>(within(wanted, kMinChunk, static_cast<double>(head.rest + kMinChunk)));
  if (head.rest <= most && bytes + kMinChunk > head.rest) return head.rest;
  const std::uint64_t aligned =
      std::min((bytes + kAlignment - 1) / kAlignment, most / kAlignment) * kAlignment;
  return std::min(aligned, head.rest);
}

}  // namespace plait
