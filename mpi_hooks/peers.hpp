#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mpi_hooks/node/notices.hpp"
#include "mpi_hooks/node/pull.hpp"

namespace plait::mpi {

// The ranks of this node, or those of all others: how a rank offers them its bytes, and learns what their
// empty messages stand for.
class Peers {
 public:
  virtual ~Peers() = default;

  // Returns kNoOffer if the bytes must go another way. `obstacle` then says why, unless that is no fallback.
  virtual int offer(int peer, void* address, std::size_t length, const char*& obstacle) = 0;
  // Comes just before the empty message that it explains. `offer` may be kNoOffer.
  virtual void announce(const Envelope& envelope, int offer) = 0;
  // After a message was announced and could not be sent.
  virtual void withdraw(const Envelope& envelope, int offer) = 0;
  virtual Offer::State state(int offer) = 0;
  virtual std::string failure(int offer) = 0;
  // Copies the bytes to where the receiver can take them later.
  virtual void set_aside(int offer) = 0;
  // The send has ended.
  virtual void release(int offer) = 0;

  // False only if all the untaken empty messages with this envelope really are empty.
  virtual bool may_have_offer(const Envelope& envelope) = 0;
  // What the oldest of them stands for. Null if it really is empty.
  virtual const Offer* peek(const Envelope& envelope) = 0;
  virtual Offer* take(const Envelope& envelope) = 0;
  virtual std::unique_ptr<Pull> pull(int peer, Offer& offer, void* to, std::size_t length) = 0;
};

}  // namespace plait::mpi
