#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#include <array>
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

enum class Memory { device, pooled, vmm, exportable_vmm, managed, pinned, pageable };
inline constexpr std::array kEveryMemory{Memory::device,         Memory::pooled,  Memory::vmm,
                                         Memory::exportable_vmm, Memory::managed, Memory::pinned,
                                         Memory::pageable};

// Allocated in the current context. VMM memory is made of one allocation for each 2 MiB.
class Buffer : public Span {
 public:
  explicit Buffer(std::size_t bytes, Memory kind = Memory::device);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

 private:
  Memory kind_;
};

}  // namespace plait::test
