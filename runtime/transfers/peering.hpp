#pragma once

#include <memory>
#include <optional>

#include "runtime/memory/device.hpp"
#include "runtime/peers/connection.hpp"
#include "runtime/transfers/initiator.hpp"
#include "runtime/transfers/receiver.hpp"
#include "runtime/transfers/responder.hpp"

namespace plait {

// What a peering is made of at either end.
struct PeeringParts {
  std::uint64_t id;
  std::shared_ptr<Device> device;
  Token peer;
  GpuId peer_gpu;
  std::shared_ptr<Connection> connection;
  Presence peer_presence;
  Mapped<PeeringPages> pages;
};

// One process's end of the two channels, gets and puts, over which an initiator reaches one context of a
// responder's. The engine's lock guards all that changes.
class Peering {
 public:
  // Whether each direct lane is given decides whether there is a direct route.
  Peering(PeeringParts parts, Lane* pull, Lane* push, NodeTraffic& traffic, Process& process);
  Peering(PeeringParts parts, const Regions& regions, NodeTraffic& traffic);

  std::uint64_t id() const { return parts_.id; }
  Device& device() const { return *parts_.device; }
  const Token& peer() const { return parts_.peer; }
  GpuId peer_gpu() const { return parts_.peer_gpu; }
  const std::shared_ptr<Connection>& connection() const { return parts_.connection; }
  const PeeringPages& pages() const { return *parts_.pages; }
  bool initiates() const { return gets_ != nullptr; }
  bool has_direct_route() const { return has_direct_route_; }

  Sender& sender() { return sender_; }
  Receiver& receiver() { return receiver_; }

  // For the initiator's end.
  void start(Transfer& transfer);
  void want_routes();
  // The size below which one copy by a kernel would be faster; 0 until the routes are known.
  std::uint64_t worthwhile_from();

  struct Activity {
    bool busy = false;
    bool needs_tending = false;  // it would stall if nobody polled
  };
  Activity step();
  Activity activity() const;

  // Any thread may call these two.
  void lose() { lost_ = true; }
  bool lost() const { return lost_; }
  // What the transfers of a lost peering end with.
  Failure loss() const;
  // For a lost peering on which nothing runs any more: tells the peer, and lets go of its memory. It may
  // block.
  void close();

  // The state of this end's offers of staged routes. Chores use it while `under_way`, and the engine
  // otherwise.
  struct Offers {
    std::atomic<bool> under_way = false;
    bool complete = false;
    std::optional<std::uint64_t> membership;  // of the ledger, at the last attempt
    std::vector<GpuId> tried;
    int count = 0;
  };
  Offers offers;

 private:
  PeeringParts parts_;
  NodeTraffic& traffic_;
  bool has_direct_route_ = false;
  std::atomic<bool> lost_ = false;
  std::unique_ptr<Initiator> gets_;
  std::unique_ptr<Initiator> puts_;
  std::unique_ptr<Responder> served_gets_;
  std::unique_ptr<Responder> served_puts_;
  std::optional<std::uint64_t> worthwhile_from_;
  bool sending_ = false;
  bool receiving_ = false;
  Sender sender_;
  Receiver receiver_;
};

}  // namespace plait
