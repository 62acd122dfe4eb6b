#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace plait::bench {

// The bytes that one flow carries in one round. Each depends on its offset, and none is zero, so a byte that
// is misplaced, stale or missing from a cleared buffer shows.
class Payload {
 public:
  Payload(int flow, std::uint64_t round);

  // Offsets are multiples of the size of a word.
  void fill(std::size_t offset, std::span<std::uint64_t> words) const;
  // The offset of the first of `length` bytes in `words` that is wrong.
  std::optional<std::size_t> first_wrong(std::size_t offset, const std::uint64_t* words,
                                         std::size_t length) const;

 private:
  std::uint64_t word_at(std::size_t index) const;

  std::uint64_t salt_;
};

}  // namespace plait::bench
