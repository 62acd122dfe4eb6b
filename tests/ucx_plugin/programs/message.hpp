#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "benchmarks/bandwidth/payload.hpp"
#include "benchmarks/common/gpu.hpp"

namespace plait::test {

// A GPU buffer whose every byte follows from a number.
class Message : public bench::DeviceBuffer {
 public:
  static constexpr std::size_t kBytes = 16 << 20;

  Message() : DeviceBuffer(kBytes) { blank(); }
  explicit Message(int number) : DeviceBuffer(kBytes) {
    std::vector<std::uint64_t> words(kBytes / sizeof(std::uint64_t));
    bench::Payload(number, 0).fill(0, words);
    write(0, words.data(), kBytes);
    bench::wait_for_gpu();
  }

  void blank() const {
    clear();
    bench::wait_for_gpu();
  }

  void expect(int number) const {
    std::vector<std::uint64_t> words(kBytes / sizeof(std::uint64_t));
    read(0, words.data(), kBytes);
    if (const auto wrong = bench::Payload(number, 0).first_wrong(0, words.data(), kBytes)) {
      throw std::runtime_error("byte " + std::to_string(*wrong) + " of message " + std::to_string(number) +
                               " is wrong");
    }
  }
};

}  // namespace plait::test
