#pragma once

#include <memory>

#include "runtime/transfers/sender.hpp"

namespace plait {

// The end of a channel that the bytes go to. It drains the rings that the sender fills.
class Receiver {
 public:
  Receiver(Channel& channel, Messages& messages) : channel_(channel), messages_(messages) {}

  // Throws if the number is out of range or taken.
  void open_route(const RouteEnd& end, const CopyCosts& costs);

  void drain();
  void poll();
  bool idle() const;
  // Publishes the rates of its hops, as they have faded by now.
  void refresh(double time);

 private:
  struct Route {
    Lane& lane;
    Drainer drainer;
  };

  bool drain_one();
  void publish_pace(int number);

  Channel& channel_;
  Messages& messages_;
  std::array<std::unique_ptr<Route>, kMaxStagedRoutes> routes_;
};

}  // namespace plait
