#pragma once

#include "mpi_hooks/node/caretaker.hpp"
#include "mpi_hooks/peers.hpp"

namespace plait::mpi {

// All that passes between a rank and the others of its node outside MPI.
struct Rendezvous final : Peers {
  Rendezvous(plait_runtime* runtime, Board shared, std::size_t aside_limit, bool mpi_is_gpu_aware)
      : board(std::move(shared)),
        offers(runtime, board, aside_limit),
        pulls(runtime),
        gpu_aware(mpi_is_gpu_aware) {}

  bool is_moving_bytes() const { return offers.any_lent() || !pulls.is_idle(); }

  int offer(int peer, void* address, std::size_t length, const char*& obstacle) override {
    if (gpu_aware && length < board.channel_to(peer).worthwhile_from) return kNoOffer;
    obstacle = notices.obstacle(peer);
    if (obstacle != nullptr) return kNoOffer;
    caretaker.alert();
    return offers.make(address, length, obstacle);
  }
  void announce(const Envelope& envelope, int offer) override { notices.announce(envelope, offer); }
  void withdraw(const Envelope& envelope, int offer) override {
    notices.stop_offering(envelope.peer);
    if (offer != kNoOffer) offers.withdraw(offer);
  }
  Offer::State state(int offer) override { return offers.state(offer); }
  std::string failure(int offer) override { return offers.failure(offer); }
  void set_aside(int offer) override { offers.set_aside(offer); }
  void release(int offer) override { offers.release(offer); }

  bool may_have_offer(const Envelope& envelope) override { return notices.has_offer(envelope); }
  const Offer* peek(const Envelope& envelope) override { return notices.peek(envelope); }
  Offer* take(const Envelope& envelope) override { return notices.take(envelope); }
  std::unique_ptr<Pull> pull(int peer, Offer& offer, void* to, std::size_t length) override {
    if (length > 0) caretaker.alert();
    return std::make_unique<Pull>(pulls, &board.channel_from(peer), offer, to, length);
  }

  Board board;
  Notices notices{board};
  Offers offers;
  PullQueue pulls;
  Caretaker caretaker{offers, pulls};
  bool gpu_aware;
};

}  // namespace plait::mpi
