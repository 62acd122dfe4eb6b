#include "runtime/transfers/responder.hpp"

#include "paths/clock.hpp"

namespace plait {

bool Responder::attend() {
  if (const std::uint64_t calls = channel_.calls; calls != calls_answered_) {
    channel_.answered_at = now();
    channel_.calls_answered = calls_answered_ = calls;
    called_ = true;
  }
  called_ = called_ && channel_.in_burst;
  return called_;
}

std::optional<gpu::Address> Responder::open_chunk(const Chunk& chunk) {
  const Channel::Posting& posting = channel_.posting(chunk.message);
  const gpu::Address address = posting.address + chunk.offset;
  const auto found = regions_.find(posting.region);
  if (found == regions_.end()) return std::nullopt;
  Region& region = *found->second;
  if (!region.holds(address, chunk.length)) return std::nullopt;
  ++region.copies;
  open_.emplace(chunk.message, found->second);
  return region.place_of(address);
}

void Responder::close_chunk(const Chunk& chunk) { --open_.extract(chunk.message).mapped()->copies; }

}  // namespace plait
