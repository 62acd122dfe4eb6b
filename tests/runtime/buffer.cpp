#include "tests/runtime/buffer.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "tests/virtual_node/support.hpp"

namespace plait::test {
namespace {

constexpr std::size_t kPiece = 256 << 10;
constexpr std::size_t kWord = sizeof(std::uint64_t);

class Pattern {
 public:
  explicit Pattern(std::uint64_t round) : salt_((round + 1) * 0xd1342543de82ef95) {}

  const std::uint8_t* at(std::size_t offset, std::size_t length) {
    words_.resize(length / kWord + 2);
    std::uint64_t value = salt_ + offset / kWord * kStride;
    for (std::uint64_t& word : words_) word = value += kStride;
    return reinterpret_cast<const std::uint8_t*>(words_.data()) + offset % kWord;
  }

 private:
  static constexpr std::uint64_t kStride = 0x9e3779b97f4a7c15;

  std::uint64_t salt_;
  std::vector<std::uint64_t> words_;
};

}  // namespace

void Span::fill(std::uint64_t round, std::size_t origin) const {
  Pattern pattern(round);
  for (std::size_t offset = 0; offset < size; offset += kPiece) {
    const std::size_t length = std::min(kPiece, size - offset);
    EXPECT_CUDA(cuMemcpy(address + offset, reinterpret_cast<CUdeviceptr>(pattern.at(origin + offset, length)),
                         length));
  }
  EXPECT_CUDA(cuStreamSynchronize(nullptr));
}

testing::AssertionResult Span::holds(std::uint64_t round, std::size_t origin) const {
  Pattern pattern(round);
  Bytes found(std::min(kPiece, size));
  for (std::size_t offset = 0; offset < size; offset += kPiece) {
    const std::size_t length = std::min(kPiece, size - offset);
    EXPECT_CUDA(cuMemcpy(reinterpret_cast<CUdeviceptr>(found.data()), address + offset, length));
    const std::uint8_t* expected = pattern.at(origin + offset, length);
    if (std::memcmp(found.data(), expected, length) == 0) continue;
    const auto wrong = std::mismatch(expected, expected + length, found.begin()).first - expected;
    return testing::AssertionFailure() << "byte " << offset + wrong << " of " << size << " is wrong";
  }
  return testing::AssertionSuccess();
}

Buffer::Buffer(std::size_t bytes) : Span{0, bytes} { EXPECT_CUDA(cuMemAlloc(&address, bytes)); }

}  // namespace plait::test
