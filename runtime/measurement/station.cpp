#include "runtime/measurement/station.hpp"

#include <numa.h>

#include <algorithm>

namespace plait::measurement {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);

// Behind the host's layout lies a window, through which the CPU writes and reads device memory.
constexpr std::size_t kWindow = layout_of(kHost).bytes();
constexpr std::size_t kWindowBytes = 2 * kMiB;
constexpr std::size_t kHostBytes = kWindow + kWindowBytes;

// No word is zero, and none occurs twice, in one place or in two.
std::uint64_t word_of(Stretch stretch, std::size_t index) {
  const auto place = static_cast<std::uint64_t>(stretch.place - kHost) + 1;
  return ((place << 32) + stretch.offset / kWord + index) * 0x9e3779b97f4a7c15;
}

void write_pattern(std::uint64_t* words, Stretch stretch) {
  for (std::size_t i = 0; i < stretch.bytes / kWord; ++i) words[i] = word_of(stretch, i);
}

bool is_pattern(const std::uint64_t* words, Stretch stretch) {
  std::uint64_t wrong_bits = 0;
  for (std::size_t i = 0; i < stretch.bytes / kWord; ++i) wrong_bits |= words[i] ^ word_of(stretch, i);
  return wrong_bits == 0;
}

}  // namespace

Station::Station(gpu::Driver& driver, int gpu, int device, int numa_node)
    : gpu_(gpu),
      context_(driver.open_context(device)),
      device_memory_(driver.create_shareable(device, layout_of(gpu).bytes())),
      host_pages_(numa_node < 0 ? numa_alloc(kHostBytes) : numa_alloc_onnode(kHostBytes, numa_node),
                  [](void* pages) { numa_free(pages, kHostBytes); }) {
  if (!host_pages_) throw std::runtime_error("the host is out of memory");
  memories_[kHost] = context_->pin(host_pages_.get(), kHostBytes);
  map_memory_of(*this);

  write_pattern(host_words(0), {kHost, 0, layout_of(kHost).pattern_bytes()});
  for (std::size_t offset = 0; offset < layout_of(gpu).pattern_bytes(); offset += kWindowBytes) {
    write_pattern(host_words(kWindow), {gpu, offset, kWindowBytes});
    stream(0).copy(memory_at(gpu) + offset, memory_at(kHost) + kWindow, kWindowBytes);
    stream(0).wait();
  }
}

void Station::map_memory_of(const Station& peer) {
  memories_[peer.gpu_] = context_->map_shareable(peer.device_memory_, layout_of(peer.gpu_).bytes());
}

gpu::Stream& Station::stream(std::size_t index) {
  while (streams_.size() <= index) streams_.push_back(context_->make_stream());
  return *streams_[index];
}

bool Station::holds(int place, std::size_t offset, Stretch expected) {
  if (place == kHost) return is_pattern(host_words(offset), expected);
  for (std::size_t done = 0; done < expected.bytes; done += kWindowBytes) {
    const Stretch part{expected.place, expected.offset + done, std::min(kWindowBytes, expected.bytes - done)};
    stream(0).copy(memory_at(kHost) + kWindow, memory_at(gpu_) + offset + done, part.bytes);
    stream(0).wait();
    if (!is_pattern(host_words(kWindow), part)) return false;
  }
  return true;
}

std::uint64_t* Station::host_words(std::size_t offset) const {
  return static_cast<std::uint64_t*>(host_pages_.get()) + offset / kWord;
}

}  // namespace plait::measurement
