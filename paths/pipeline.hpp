#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "paths/hop.hpp"
#include "paths/ring.hpp"
#include "paths/shared_flag.hpp"

// A staged route: the sender copies a chunk into a slot of its ring, and the receiver copies it out. Each end
// drives its own hop, and the CPU hands chunks over, so no stream ever waits for another process.
namespace plait {

struct Chunk {
  std::uint64_t message = 0;
  std::uint64_t offset = 0;  // in the message
  std::uint64_t length = 0;
  std::uint64_t slot = 0;
};

// The memory that the two ends share. Each counts chunks, and a chunk passes the four counters in their
// order.
struct Handover {
  static constexpr std::uint64_t kDepth = 8;

  struct Entry {
    // Atomic, so that what has been checked is what is then used.
    std::array<std::atomic<std::uint64_t>, 4> words;
    SharedFlag failed;

    Chunk read() const { return {words[0], words[1], words[2], words[3]}; }
    void write(const Chunk& chunk);
  };

  alignas(64) std::atomic<std::uint64_t> started;  // the sender writes this line
  std::atomic<std::uint64_t> filled;
  std::atomic<std::uint64_t> started_bytes;
  alignas(64) std::atomic<std::uint64_t> taken;  // and the receiver this one
  std::atomic<std::uint64_t> drained;
  std::atomic<std::uint64_t> taken_bytes;
  alignas(64) std::array<Entry, kDepth> entries;

  Entry& entry(std::uint64_t count) { return entries[count % kDepth]; }
};

// The messages at one end of a route.
class Messages {
 public:
  virtual ~Messages() = default;
  // Where the chunk's bytes are in this process; empty refuses it. A chunk that a peer describes is not to be
  // trusted.
  virtual std::optional<gpu::Address> open_chunk(const Chunk& chunk) = 0;
  // This process's copy of an opened chunk has ended.
  virtual void close_chunk(const Chunk& chunk) = 0;
  // Both hops are done with the chunk.
  virtual void chunk_ended(int route, const Chunk& chunk, bool landed) = 0;
};

// What both ends of a route are made of.
struct PipelineParts {
  int route;
  Handover& handover;
  Hop& hop;
  std::shared_ptr<Ring> ring;
  Messages& messages;
};

class Filler {
 public:
  // Two `slots` on the first hop keep it busy, as a rule; more commit bytes before they must be.
  Filler(PipelineParts parts, std::uint64_t slots) : parts_(std::move(parts)), slots_(slots) {}

  Ring& ring() const { return *parts_.ring; }
  bool has_room() const { return started_ - filled_ < slots_ && started_ - retired_ < Handover::kDepth; }
  bool filling() const { return filled_ < started_; }
  bool idle() const { return retired_ == started_; }

  // The chunk's slot must have been taken from the ring.
  void fill(const Chunk& chunk);
  // Frees the slots that the receiver is done with, or with `receiver_lost`, all that are filled.
  void retire(bool receiver_lost);

 private:
  PipelineParts parts_;
  std::uint64_t slots_;
  std::array<Chunk, Handover::kDepth> chunks_;  // a private copy, which the peer cannot change
  std::uint64_t started_ = 0;
  std::uint64_t filled_ = 0;
  std::uint64_t retired_ = 0;
};

class Drainer {
 public:
  explicit Drainer(PipelineParts parts) : parts_(std::move(parts)) {}

  bool idle() const { return drained_ == taken_; }

  // Starts on the next filled chunk, if there is one.
  bool drain();

 private:
  PipelineParts parts_;
  std::uint64_t taken_ = 0;
  std::uint64_t drained_ = 0;
};

}  // namespace plait
