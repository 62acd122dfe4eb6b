#include "tests/runtime/buffer.hpp"

#include <sys/mman.h>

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

constexpr std::size_t kGranule = 2 * kMiB;

std::size_t in_granules(std::size_t bytes) { return (bytes + kGranule - 1) / kGranule * kGranule; }

CUdeviceptr map_granules(std::size_t bytes, CUmemAllocationHandleType handle_type) {
  CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  EXPECT_CUDA(cuCtxGetDevice(&access.location.id));
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, handle_type, access.location};
  CUdeviceptr address = 0;
  EXPECT_CUDA(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  for (std::size_t offset = 0; offset < bytes; offset += kGranule) {
    CUmemGenericAllocationHandle handle = 0;
    EXPECT_CUDA(cuMemCreate(&handle, kGranule, &properties, 0));
    EXPECT_CUDA(cuMemMap(address + offset, kGranule, 0, handle, 0));
    EXPECT_CUDA(cuMemRelease(handle));
  }
  EXPECT_CUDA(cuMemSetAccess(address, bytes, &access, 1));
  return address;
}

CUdeviceptr allocate(std::size_t bytes, Memory kind) {
  CUdeviceptr address = 0;
  void* host = nullptr;
  switch (kind) {
    case Memory::device:
      EXPECT_CUDA(cuMemAlloc(&address, bytes));
      return address;
    case Memory::pooled:
      EXPECT_CUDA(cuMemAllocAsync(&address, bytes, nullptr));
      return address;
    case Memory::managed:
      EXPECT_CUDA(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
      return address;
    case Memory::vmm:
      return map_granules(in_granules(bytes), CU_MEM_HANDLE_TYPE_NONE);
    case Memory::exportable_vmm:
      return map_granules(in_granules(bytes), CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    case Memory::pinned:
      EXPECT_CUDA(cuMemAllocHost(&host, bytes));
      break;
    case Memory::pageable:
      host = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      break;
  }
  return reinterpret_cast<CUdeviceptr>(host);
}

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

// On HIP, pooled memory stands for the other kinds that a peer cannot map.
Buffer::Buffer(std::size_t bytes, Memory kind)
    : Span{0, bytes},
      kind_(on_hip() && (kind == Memory::vmm || kind == Memory::exportable_vmm) ? Memory::pooled : kind) {
  address = allocate(bytes, kind_);
}

Buffer::~Buffer() {
  if (kind_ == Memory::vmm || kind_ == Memory::exportable_vmm) {
    cuMemUnmap(address, in_granules(size));
    cuMemAddressFree(address, in_granules(size));
  } else if (kind_ == Memory::pinned) {
    cuMemFreeHost(pointer());
  } else if (kind_ == Memory::pageable) {
    munmap(pointer(), size);
  } else {
    cuMemFree(address);
  }
}

}  // namespace plait::test
