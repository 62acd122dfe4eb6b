#include "paths/pipeline.hpp"

#include <algorithm>

namespace plait {

void Handover::Entry::write(const Chunk& chunk) {
  for (auto* word = words.data();
       const std::uint64_t value : {chunk.message, chunk.offset, chunk.length, chunk.slot})
    (word++)->store(value, std::memory_order_relaxed);
}

void Filler::fill(const Chunk& chunk) {
  Handover& handover = parts_.handover;
  chunks_[started_ % Handover::kDepth] = chunk;
  handover.entry(started_).write(chunk);
  handover.started_bytes.fetch_add(chunk.length, std::memory_order_relaxed);
  handover.started.store(++started_, std::memory_order_relaxed);

  const auto source = parts_.messages.open_chunk(chunk);
  Hop::Ended hand_over = [this, opened = source.has_value()](bool succeeded) {
    if (opened) parts_.messages.close_chunk(chunks_[filled_ % Handover::kDepth]);
    parts_.handover.entry(filled_).failed.store(!succeeded, std::memory_order_relaxed);
    parts_.handover.filled.store(++filled_, std::memory_order_release);
  };
  if (source) {
    parts_.hop.copy(ring().address_of(chunk.slot), *source, chunk.length, std::move(hand_over));
  } else {
    parts_.hop.fail(std::move(hand_over));
  }
}

void Filler::retire(bool receiver_lost) {
  const std::uint64_t drained = std::min(filled_, parts_.handover.drained.load(std::memory_order_acquire));
  while (retired_ < (receiver_lost ? filled_ : drained)) {
    const bool landed =
        retired_ < drained && !parts_.handover.entry(retired_).failed.load(std::memory_order_relaxed);
    const Chunk chunk = chunks_[retired_++ % Handover::kDepth];
    ring().free_slot(chunk.slot);
    parts_.messages.chunk_ended(parts_.route, chunk, landed);
  }
}

bool Drainer::drain() {
  Handover& handover = parts_.handover;
  if (handover.filled.load(std::memory_order_acquire) <= taken_ || taken_ - drained_ == Handover::kDepth)
    return false;
  const Handover::Entry& entry = handover.entry(taken_);
  const Chunk chunk = entry.read();
  const bool intact =
      !entry.failed.load(std::memory_order_relaxed) && parts_.ring->holds(chunk.slot, chunk.length);

  const auto target = intact ? parts_.messages.open_chunk(chunk) : std::nullopt;
  Hop::Ended give_back = [this, chunk, opened = target.has_value()](bool succeeded) {
    if (opened) parts_.messages.close_chunk(chunk);
    parts_.handover.entry(drained_).failed.store(!succeeded, std::memory_order_relaxed);
    parts_.handover.drained.store(++drained_, std::memory_order_release);
    parts_.messages.chunk_ended(parts_.route, chunk, succeeded);
  };
  if (target) {
    parts_.hop.copy(*target, parts_.ring->address_of(chunk.slot), chunk.length, std::move(give_back));
  } else {
    parts_.hop.fail(std::move(give_back));
  }
  handover.taken_bytes.fetch_add(chunk.length, std::memory_order_relaxed);
  handover.taken.store(++taken_, std::memory_order_relaxed);
  return true;
}

}  // namespace plait
