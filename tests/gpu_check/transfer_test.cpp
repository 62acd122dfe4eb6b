// Transfers on whatever driver is there: between two GPUs if it has two, and otherwise within one.
#include <cstdlib>

#include "tests/runtime/slices.hpp"

namespace plait::test {
namespace {

constexpr std::size_t kArena = 48 * kMiB;

class OnThisDriver : public testing::TestWithParam<const char*> {
 protected:
  static void run(std::function<void(Rank&, const Client&)> body) {
    const char* node = std::getenv("VIRTUAL_NODE");
    const Job job{.node = node != nullptr ? node : "",
                  .variables = {std::string("PLAIT_ROUTES=") + GetParam()}};
    job.run(with_clients(std::move(body)));
  }
};

TEST_P(OnThisDriver, RandomBatchesLandEveryByteAndNoOther) {
  run([](Rank& rank, const Client& client) {
    const Buffer own(kArena);
    std::mt19937_64 random(1);
    for (std::uint64_t batch = 1; batch <= 8; ++batch) {
      const Way way = kBothWays.at(batch % 2);
      const Slices slices = random_slices(random, {.arena = kArena, .most = 16, .large_one_in = 2});
      own.fill(2 * batch + rank.index);
      const Exposed exposed = client.share(responder_of(way), own);
      if (rank.index == initiator_of(way)) move_slices(client, way, slices, own, exposed.ticket);
      rank.barrier();
      if (rank.index == 1) expect_slices_and_guards(own, slices, 2 * batch, 2 * batch + 1);
    }
  });
}

TEST_P(OnThisDriver, BuffersThatAreFreedAndMadeAgainGiveFreshBytes) {
  run([](Rank& /*rank*/, const Client& client) {
    for (std::uint64_t round = 1; const std::size_t mebibytes : {8, 8, 16, 4, 24, 8}) {
      const Buffer own(mebibytes * kMiB);
      for (const Way way : kBothWays) client.send_and_check(0, 1, way, own, round++);
    }
  });
}

TEST_P(OnThisDriver, RingsMakeNoContextOnAnotherGpu) {
  if (on_hip()) GTEST_SKIP() << "HIP has no contexts";
  run([](Rank& /*rank*/, const Client& client) {
    const Buffer own(kArena);
    for (std::uint64_t round = 1; round <= 6; ++round) client.send_and_check(0, 1, Way::get, own, round);
    int count = 0;
    CUdevice current = 0;
    EXPECT_CUDA(cuDeviceGetCount(&count));
    EXPECT_CUDA(cuCtxGetDevice(&current));
    for (int device = 0; device < count; ++device) {
      unsigned flags = 0;
      int active = 0;
      EXPECT_CUDA(cuDevicePrimaryCtxGetState(device, &flags, &active));
      EXPECT_EQ(active != 0, device == current) << "device " << device;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Routes, OnThisDriver, testing::Values("direct,relay,host", "host"));

}  // namespace
}  // namespace plait::test
