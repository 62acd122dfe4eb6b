#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "runtime/failure.hpp"
#include "runtime/memory/devices.hpp"
#include "runtime/peers/server.hpp"
#include "runtime/transfers/engine.hpp"

namespace plait {

// Opens peerings, on both sides, and tests their direct route.
class Connector {
 public:
  Connector(Process& process, Devices& devices, Engine& engine)
      : process_(process), devices_(devices), engine_(engine) {}

  // The peering from the device to the key's context. Only the first call for it blocks. Throws Failure.
  std::shared_ptr<Peering> peering_to(const Key& key, const std::shared_ptr<Device>& device, Server& server);

  // Has rings made, and waits until a staged route works each way. Throws Failure if none does.
  void await_staged_routes(Peering& peering);

  void answer_hello(Server::Call& call);

 private:
  using Ends = std::tuple<Token, std::uint64_t, std::uint64_t>;  // the peer, its context and ours

  struct Known {
    std::weak_ptr<Peering> peering;
    std::optional<Failure> refusal;
    Deadline retry_at;
  };

  // Null if it is time to connect. Throws a recent refusal.
  std::shared_ptr<Peering> recall(const Ends& ends);
  void remember(const Ends& ends, Known known);
  std::shared_ptr<Peering> connect(const Key& key, const std::shared_ptr<Device>& device, Server& server);
  bool direct_route_works(const Key& key, Device& device, const Reply& reply);
  void open(const std::shared_ptr<Peering>& peering, Server& server);

  Process& process_;
  Devices& devices_;
  Engine& engine_;
  std::mutex
      connecting_mutex_;  // apart, so that a peer that is slow to answer holds up no message to the others
  std::mutex known_mutex_;
  std::map<Ends, Known> known_;
};

}  // namespace plait
