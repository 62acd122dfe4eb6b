#include "paths/ring.hpp"

namespace plait {

std::shared_ptr<Ring> Ring::in_host(gpu::Context& context, Descriptor pages, std::size_t bytes) {
  Mapped<void> mapped = map_pages(pages, bytes);
  auto ring = std::make_shared<Ring>(context.pin(mapped.get(), bytes), bytes);
  ring->pages_ = std::move(mapped);
  ring->descriptor_ = std::move(pages);
  return ring;
}

std::shared_ptr<Ring> Ring::on_gpu(gpu::Context& context, Descriptor memory, std::size_t bytes) {
  auto ring = std::make_shared<Ring>(context.map_shareable(memory, bytes), bytes);
  ring->descriptor_ = std::move(memory);
  return ring;
}

// First fit, and not a circle: slots of different peers are freed in any order, and a slow peer must not hold
// up the rest.
std::optional<std::size_t> Ring::take_slot(std::size_t length) {
  length = (length + kAlignment - 1) / kAlignment * kAlignment;
  std::size_t begin = 0;
  auto next = taken_.begin();
  for (; next != taken_.end() && next->begin - begin < length; ++next) begin = next->end;
  if (!holds(begin, length)) return std::nullopt;
  taken_.insert(next, {begin, begin + length});
  return begin;
}

void Ring::free_slot(std::size_t slot) {
  std::erase_if(taken_, [slot](const Slot& taken) { return taken.begin == slot; });
}

}  // namespace plait
