#pragma once

#include <poll.h>

#include <list>
#include <map>

#include "runtime/fabric/puts.hpp"
#include "runtime/fabric/supplier.hpp"

namespace plait {

// A process's rails and the peers that it reaches over them. The engine's lock guards it.
class Fabric {
 public:
  struct Peer {
    Peer(Secret own, Secret theirs, Rails& rails, Regions& regions, Process& process)
        : source(own, theirs, rails, process), puts(source, regions, process) {}

    FarPeer source;
    Puts puts;
  };

  Fabric(Process& process, Regions& regions) : process_(process), regions_(regions) {}

  // Throws fabric::Error.
  void add_rail(std::shared_ptr<fabric::Nic> nic, double gbps);
  Rails& rails() { return rails_; }
  FabricKey make_key(std::uint64_t region, gpu::Address address, std::uint64_t length) const;

  // Throws Failure if the key is of no use here.
  Peer& owner_of(const FabricKey& key);
  void connect(Peer& peer, Deadline until);
  // `local` stands for the transfer's own buffer.
  void start(Peer& peer, Transfer& transfer, std::shared_ptr<Region> local);

  void step();
  // While it is, someone must step it. Otherwise a descriptor says when.
  bool busy() const { return busy_; }
  // Empty if it must be stepped first.
  std::optional<std::vector<pollfd>> descriptors_to_sleep_on();
  // Rung when it stops being busy.
  const Doorbell& rest_bell() const { return rest_bell_; }
  void tidy_up();

 private:
  Peer& peer_with(Secret secret);
  void activate(Peer& peer);
  void read(Rail& rail, std::span<const std::byte> bytes);
  void welcome(Rail& rail, const Letter& hello);
  void claim();

  Process& process_;
  Regions& regions_;
  const Secret secret_ = random_id();
  Doorbell rest_bell_;
  std::deque<Supplier> suppliers_;
  std::map<Secret, Peer> peers_;
  Rails rails_;  // closed before the slots that they use are freed
  std::list<Peer*> active_;
  std::uint64_t puts_started_ = 0;
  Deadline lingers_until_;
  bool busy_ = false;
};

}  // namespace plait
