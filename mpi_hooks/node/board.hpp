// The memory that a node's ranks share. On it a sender says what each of its empty messages stands for: an
// offer of GPU bytes, or nothing. It says so before it sends, so a receiver never waits for the answer.
#pragma once

#include <plait/plait.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "mpi_hooks/node/segment.hpp"

namespace plait::mpi {

struct Offer {
  enum class State : std::uint32_t {
    open,     // -> pulling by the receiver; -> aside or failed by the sender
    pulling,  // -> taken or refused by the receiver
    refused,  // -> aside or failed by the sender
    aside,    // -> taken by the receiver; the bytes are in `segment`, and the sender's buffer is free
    failed,
    taken,
  };

  std::atomic<State> state;
  int segment;
  std::uint64_t address;
  std::uint64_t length;
  plait_key key;
};

inline constexpr int kOffersOfARank = 1024;
inline constexpr int kNoOffer = -1;

struct Notice {
  std::uint64_t communicator;
  int tag;
  int offer;
};

// The notices from one rank to another, in the order of their messages.
struct Channel {
  static constexpr std::uint64_t kCapacity = 256;

  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> read;
  // Empty messages that found the ring full go without a notice. No offer is made until all have been
  // received.
  std::atomic<std::uint64_t> received_unannounced;
  std::atomic<bool> cannot_pull;
  std::atomic<std::uint64_t> worthwhile_from;  // as plait_remote_worthwhile_from told the receiver
  alignas(64) std::array<Notice, kCapacity> ring;
};

class Board {
 public:
  using Stamp = std::array<std::uint64_t, 2>;

  static std::size_t size_for(int ranks) {
    return sizeof(Head) + ranks * (sizeof(Desk) + ranks * sizeof(Channel));
  }

  Board(Segment segment, int ranks, int me) : segment_(std::move(segment)), ranks_(ranks), me_(me) {}

  int id() const { return segment_.id(); }
  int ranks() const { return ranks_; }
  // Random, to tell this board from what has the same id in another IPC namespace.
  Stamp& stamp() const { return reinterpret_cast<Head*>(segment_.data())->stamp; }

  Channel& channel_to(int peer) const { return channels()[peer * ranks_ + me_]; }
  Channel& channel_from(int peer) const { return channels()[me_ * ranks_ + peer]; }
  // Counts the offers made to a rank.
  std::atomic<std::uint64_t>& bell_of(int peer) const { return desks()[peer].bell; }
  std::atomic<std::uint64_t>& my_bell() const { return bell_of(me_); }
  Offer& offer_of(int peer, int index) const { return desks()[peer].offers[index]; }
  Offer& my_offer(int index) const { return offer_of(me_, index); }

 private:
  struct alignas(64) Head {
    Stamp stamp;
  };
  struct Desk {
    alignas(64) std::atomic<std::uint64_t> bell;
    alignas(64) std::array<Offer, kOffersOfARank> offers;
  };

  Desk* desks() const { return reinterpret_cast<Desk*>(segment_.data() + sizeof(Head)); }
  Channel* channels() const { return reinterpret_cast<Channel*>(desks() + ranks_); }

  Segment segment_;
  int ranks_;
  int me_;
};

}  // namespace plait::mpi
