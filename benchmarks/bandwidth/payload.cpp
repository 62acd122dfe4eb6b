#include "benchmarks/bandwidth/payload.hpp"

#include <algorithm>
#include <bit>
#include <random>

namespace plait::bench {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::uint64_t kStride = 0x9e3779b97f4a7c15;  // odd, and it changes every byte
constexpr std::uint64_t kNoByteZero = 0x8080808080808080;

}  // namespace

Payload::Payload(int flow, std::uint64_t round) : salt_(std::mt19937_64(round << 20 | flow)()) {}

std::uint64_t Payload::word_at(std::size_t index) const { return (salt_ + index * kStride) | kNoByteZero; }

void Payload::fill(std::size_t offset, std::span<std::uint64_t> words) const {
  const Payload copy = *this;  // which `words` cannot alias, so the loop vectorises
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = copy.word_at(offset / kWord + i);
}

std::optional<std::size_t> Payload::first_wrong(std::size_t offset, const std::uint64_t* words,
                                                std::size_t length) const {
  static_assert(std::endian::native == std::endian::little);
  for (std::size_t i = 0; i * kWord < length; ++i) {
    const std::uint64_t difference = words[i] ^ word_at(offset / kWord + i);
    if (difference == 0) continue;
    const std::size_t wrong = i * kWord + std::countr_zero(difference) / 8;
    if (wrong < length) return offset + wrong;
  }
  return std::nullopt;
}

}  // namespace plait::bench
