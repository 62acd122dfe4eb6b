// What the runtime counts on from a back end, whichever it is.
#include "paths/ring.hpp"
#include "tests/runtime/buffer.hpp"
#include "tests/virtual_node/support.hpp"

namespace plait::test {
namespace {

void with_driver(const std::function<void(gpu::Driver&, gpu::Context&)>& body) {
  const Child child({}, [&] {
    use_device(0);
    const Buffer first_use(1);
    const auto driver = gpu::load_driver();
    EXPECT_EQ(driver->vendor(), on_hip() ? gpu::Vendor::amd : gpu::Vendor::nvidia);
    body(*driver, *driver->likely_context());
  });
}

TEST(BackEnd, TellsEachKindOfMemory) {
  with_driver([](gpu::Driver& driver, gpu::Context&) {
    using enum gpu::MemoryKind;
    for (const auto& [memory, kind] : {std::pair{Memory::device, device},
                                       {Memory::pooled, device},
                                       {Memory::managed, managed},
                                       {Memory::pinned, host},
                                       {Memory::pageable, host}}) {
      const Buffer buffer(kMiB, memory);
      EXPECT_EQ(driver.kind_at(buffer.address + 9), kind) << static_cast<int>(memory);
      EXPECT_EQ(driver.allocation_at(buffer.address).has_value(), kind == device);
    }
  });
}

TEST(BackEnd, NamesAnAllocationFromWithinAndNeverTwice) {
  with_driver([](gpu::Driver& driver, gpu::Context& context) {
    std::optional<Buffer> buffer(4 * kMiB);
    const gpu::Allocation first = driver.allocation_at(buffer->address + 9).value();
    EXPECT_EQ(first.base, buffer->address);
    EXPECT_EQ(first.size, buffer->size);
    EXPECT_EQ(driver.context_of(first)->id(), context.id());
    EXPECT_NE(driver.allocation_at(buffer.emplace(4 * kMiB).address).value().id, first.id);
  });
}

TEST(BackEnd, ReportsAStreamsCopiesInOrder) {
  with_driver([](gpu::Driver&, gpu::Context& context) {
    const Buffer source(4 * kMiB);
    const Buffer target(source.size);
    const auto ring = Ring::in_host(context, create_shared_pages(source.size), source.size);
    const auto stream = context.make_stream();
    source.fill(1);
    EXPECT_FALSE(stream->pop_finished());
    stream->copy(ring->address_of(0), source.address, source.size);
    stream->copy(target.address, ring->address_of(0), source.size);
    for (int ended = 0; ended < 2;) ended += stream->pop_finished() ? 1 : 0;
    EXPECT_FALSE(stream->pop_finished());
    EXPECT_TRUE(target.holds(1));
  });
}

TEST(BackEnd, SharesMemoryWithItselfAndWithAnotherProcess) {
  const Channel rings;
  const Channel answers;
  const Child other({}, [&] {
    use_device(0);
    const auto driver = gpu::load_driver();
    int descriptor = -1;
    const auto handle = rings.receive<gpu::IpcHandle>(&descriptor);
    const auto context = driver->open_context(0);
    const auto ring = context->map_shareable(Descriptor(descriptor), 2 * kMiB);
    EXPECT_TRUE((Span{ring->address(), 2 * kMiB}.holds(1)));
    const auto mapping = context->open_ipc(handle);
    EXPECT_TRUE((Span{mapping->address(), 2 * kMiB}.holds(2)));
    answers.send(true);
  });
  with_driver([&](gpu::Driver& driver, gpu::Context& context) {
    const Descriptor shared = driver.create_shareable(0, 2 * kMiB);
    const std::array mappings{context.map_shareable(shared, 2 * kMiB),
                              context.map_shareable(shared, 2 * kMiB)};
    Span{mappings[0]->address(), 2 * kMiB}.fill(1);
    EXPECT_TRUE((Span{mappings[1]->address(), 2 * kMiB}.holds(1)));
    const Buffer buffer(2 * kMiB);
    buffer.fill(2);
    const gpu::IpcHandle handle = context.export_ipc(buffer.address);
    EXPECT_THROW(context.open_ipc(handle), gpu::Error);
    rings.send(handle, shared.get());
    answers.receive<bool>();
  });
}

TEST(BackEnd, NoticesAResetAndLeavesTheCurrentDeviceAlone) {
  with_driver([](gpu::Driver& driver, gpu::Context& context) {
    const auto kept = driver.likely_context();
    const int last = static_cast<int>(driver.devices().size()) - 1;
    driver.open_context(last)->make_stream();
    CUdevice current = -1;
    EXPECT_CUDA(cuCtxGetDevice(&current));
    EXPECT_EQ(current, 0);
    EXPECT_TRUE(context.alive());
    EXPECT_CUDA(cuDevicePrimaryCtxReset(0));
    EXPECT_FALSE(context.alive());
  });
}

}  // namespace
}  // namespace plait::test
