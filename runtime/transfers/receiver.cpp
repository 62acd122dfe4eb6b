#include "runtime/transfers/receiver.hpp"

#include <algorithm>
#include <stdexcept>

#include "paths/clock.hpp"

namespace plait {

void Receiver::open_route(const RouteEnd& end, const CopyCosts& costs) {
  if (routes_.at(end.number)) throw std::runtime_error("the route was offered before");
  if (end.rate > 0) end.lane.assume(end.rate, costs);
  Handover& handover = channel_.routes[end.number].handover;
  routes_[end.number] =
      std::make_unique<Route>(end.lane, Drainer({end.number, handover, end.lane.hop(), end.ring, messages_}));
  publish_pace(end.number);
}

void Receiver::publish_pace(int number) {
  const Lane& lane = routes_[number]->lane;
  publish(channel_.routes[number].draining.rate, lane.rate());
  publish(channel_.routes[number].draining.free_at, lane.free_at());
}

void Receiver::refresh(double time) {
  for (int number = 0; number < kMaxStagedRoutes; ++number) {
    if (!routes_[number]) continue;
    routes_[number]->lane.wake(time);
    publish_pace(number);
  }
}

void Receiver::drain() {
  for (int number = 0; number < kMaxStagedRoutes; ++number) {
    if (!routes_[number]) continue;
    if (routes_[number]->drainer.idle()) routes_[number]->lane.wake(now());
    publish_pace(number);
  }
  while (drain_one()) {
  }
}

// The faster routes have the lower numbers and the longer chunks, and go first each time.
bool Receiver::drain_one() {
  for (int number = 0; number < kMaxStagedRoutes; ++number) {
    if (!routes_[number] || !routes_[number]->drainer.drain()) continue;
    publish_pace(number);
    return true;
  }
  return false;
}

void Receiver::poll() {
  for (int number = 0; number < kMaxStagedRoutes; ++number) {
    Route* route = routes_[number].get();
    if (route != nullptr && !route->drainer.idle() && route->lane.poll()) publish_pace(number);
  }
}

bool Receiver::idle() const {
  return std::ranges::all_of(routes_, [](const auto& route) { return !route || route->drainer.idle(); });
}

}  // namespace plait
