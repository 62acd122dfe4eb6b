#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>

namespace plait::test {

// A range of any kind of memory. Its patterns depend on the absolute offset and on a round, so that a byte in
// the wrong place and a stale one both show.
struct Span {
  CUdeviceptr address = 0;
  std::size_t size = 0;

  void* pointer() const { return reinterpret_cast<void*>(address); }
  Span slice(std::size_t offset, std::size_t length) const { return {address + offset, length}; }

  // The pattern is that of the bytes from `origin` on. These need a current context.
  void fill(std::uint64_t round, std::size_t origin = 0) const;
  testing::AssertionResult holds(std::uint64_t round, std::size_t origin = 0) const;
};

// Device memory in the current context.
class Buffer : public Span {
 public:
  explicit Buffer(std::size_t bytes);
  ~Buffer() { cuMemFree(address); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
};

}  // namespace plait::test
