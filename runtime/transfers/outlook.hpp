#pragma once

#include <span>

#include "runtime/transfers/channel.hpp"

namespace plait {

// A channel's routes at one moment, in the terms of the claim model. Both ends build it from what is
// published.
class Outlook {
 public:
  // How long the other end will take to start on its hops.
  struct Lateness {
    double filling = 0;
    double draining = 0;
  };

  Outlook(const Channel& channel, const Channel::Head& head, const Allowances& allowances,
          const CopyCosts& costs, double time, Lateness lateness);

  // The direct route comes first, if it may take the head.
  std::span<const RouteState> routes() const { return {routes_.data(), count_}; }
  // Which of the channel's staged routes is at that place.
  int staged_route_at(std::size_t place) const { return numbers_.at(place); }

 private:
  std::array<RouteState, kMaxRoutes> routes_;
  std::array<int, kMaxRoutes> numbers_{};
  std::size_t count_ = 0;
};

RouteState direct_state(const Channel& channel, const Channel::Head& head, double time);

// A length for the next claim, as near to `wanted` as leaves the next route nothing too small to be worth a
// copy.
std::uint64_t claim_length(const Channel::Head& head, double wanted, std::uint64_t most);

}  // namespace plait
