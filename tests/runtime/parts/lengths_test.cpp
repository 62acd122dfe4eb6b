// Lengths that a peer chooses, and that could harm other peers' messages.
#include <gmock/gmock.h>

#include "paths/hop.hpp"
#include "runtime/transfers/channel.hpp"

namespace plait::test {
namespace {

// Its copies end when the test says.
struct ManualStream : gpu::Stream {
  void copy(gpu::Address /*to*/, gpu::Address /*from*/, std::size_t bytes) override {
    ended += bytes == 0 ? 1 : 0;
  }
  bool pop_finished() override { return std::exchange(ended, std::max(ended - 1, 0)) > 0; }
  void wait() override {}

  int ended = 0;
};

TEST(Hop, AnEmptyCopyDoesNotEndTheNextOneEarly) {
  auto owned = std::make_unique<ManualStream>();
  ManualStream& stream = *owned;
  Hop hop(std::move(owned));
  std::vector<bool> reports;
  for (const std::size_t bytes : {0, 100})
    hop.copy(1, 2, bytes, [&](bool succeeded) { reports.push_back(succeeded); });
  while (hop.poll()) {
  }
  EXPECT_THAT(reports, testing::ElementsAre(false));
  ++stream.ended;
  hop.poll();
  EXPECT_THAT(reports, testing::ElementsAre(false, true));
}

// The length of a slot is worked out from it, and the ring is shared with other peers.
TEST(Channel, APostingOfAbsurdLengthIsNoWork) {
  const auto channel = std::make_unique<Channel>();
  channel->posted = 1;
  channel->end = channel->posting(0).length = 100;
  EXPECT_EQ(channel->head().value_or(Channel::Head{}).rest, 100U);
  channel->posting(0).length = ~0ULL;
  EXPECT_FALSE(channel->head());
}

}  // namespace
}  // namespace plait::test
