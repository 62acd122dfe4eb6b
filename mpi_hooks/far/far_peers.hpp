#pragma once

#include <list>
#include <unordered_map>

#include "mpi_hooks/far/loans.hpp"
#include "mpi_hooks/peers.hpp"

namespace plait::mpi {

// The ranks on other nodes. Each is first asked whether it can reach this one, and gets no offer until it has
// said yes: a sender may be in a call that is not hooked when a pull fails, and could not mend that.
class FarPeers final : public Peers {
 public:
  // `runtime` is null in a rank that has no GPU, which only answers. `comm` is a private copy of the world.
  FarPeers(plait_runtime* runtime, MPI_Comm comm, std::size_t aside_limit);

  bool is_moving_bytes() const { return loans_.any_lent() || !taking_.empty(); }
  // The envelopes of the offers that have been heard of and not taken, oldest first.
  const std::vector<Envelope>& offers() const { return offers_; }
  // Moves pulls along, and reads and answers notes.
  void progress();
  // The same now and then, for a call that may have nothing to do with Plait.
  void glance() {
    if (++glances_ % kGlancesPerLook == 0) progress();
  }
  void close() { notes_.close(); }

  int offer(int peer, void* address, std::size_t length, const char*& obstacle) override;
  void announce(const Envelope& envelope, int offer) override;
  void withdraw(const Envelope& envelope, int offer) override;
  Offer::State state(int offer) override { return loans_.state(offer); }
  std::string failure(int offer) override { return loans_.failure(offer); }
  void set_aside(int offer) override { loans_.set_aside(offer); }
  void release(int offer) override { loans_.release(offer); }

  // Its note may still be on its way.
  bool may_have_offer(const Envelope& /*envelope*/) override { return true; }
  const Offer* peek(const Envelope& envelope) override;
  Offer* take(const Envelope& envelope) override;
  std::unique_ptr<Pull> pull(int peer, Offer& offer, void* to, std::size_t length) override;

 private:
  static constexpr unsigned kGlancesPerLook = 16;

  enum class Standing { stranger, introduced, reachable, unreachable };

  struct Heard {
    Envelope envelope;
    int number;  // kNoOffer for a message that is empty
    Offer offer{};
  };

  void read(const Note& note);
  Note::Kind try_to_reach(const plait_key& key) const;
  std::list<Heard>::iterator await(const Envelope& envelope);

  plait_runtime* runtime_;
  Notes notes_;
  Loans loans_;
  std::optional<PullQueue> pulls_;
  std::unordered_map<int, Standing> standings_;
  std::unordered_map<int, std::list<Heard>> heard_;  // by peer
  std::vector<Envelope> offers_;
  std::list<Heard> taking_;
  unsigned glances_ = 0;
};

}  // namespace plait::mpi
