#pragma once

#include <memory>

#include "runtime/peers/connection.hpp"
#include "runtime/transfers/engine.hpp"

namespace plait {

// Makes rings, and turns them into staged routes that both ends have tested. A chore makes the offers, and
// the server answers them.
class RouteMaker {
 public:
  RouteMaker(Process& process, Ledger& ledger, Engine& engine)
      : process_(process), ledger_(ledger), engine_(engine) {}

  // Finds out what node this is, the first time. Null if that cannot be known.
  std::shared_ptr<const Topology> discover();
  void offer_routes(Peering& peering);

  void answer(const Offer& offer, std::vector<Descriptor> attached);
  // After discovery. Empty if neither this process nor, so far, any other of its job sees the GPU.
  Descriptor relay_memory(const Borrow& borrow);
  Descriptor lend(const Borrow& borrow) const;

 private:
  struct Candidate {
    GpuId via;
    double fill_rate = 0;
    double drain_rate = 0;
  };

  std::vector<Candidate> candidates(const Peering& peering) const;
  void offer(Peering& peering, const Candidate& candidate, const Device::OwnRing& own);
  // Null if the ring is on a GPU that neither this process nor, so far, any other of its job can see.
  const Device::OwnRing* ring_at(Device& device, GpuId via);
  std::shared_ptr<Ring> make_host_ring(Device& device);
  void check_job_has(GpuId gpu) const;
  Deadline deadline() const { return WallClock::now() + process_.settings.connect_timeout; }

  Process& process_;
  Ledger& ledger_;
  Engine& engine_;
  std::mutex discovery_mutex_;
  bool discovered_ = false;
  std::shared_ptr<const Topology> topology_;
};

}  // namespace plait
