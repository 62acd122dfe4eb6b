// The CPU time of Plait's own code for a chunk, at each end of three staged routes. No driver is called.
#include <benchmark/benchmark.h>

#include <deque>

#include "paths/clock.hpp"
#include "runtime/transfers/receiver.hpp"

namespace plait {
namespace {

constexpr int kRoutes = 3;
constexpr double kRate = 100e9;
constexpr std::uint64_t kMessage = 64 * kMiB;
constexpr std::size_t kRing = 16 * kMiB;

struct InstantStream final : gpu::Stream {
  void copy(gpu::Address, gpu::Address, std::size_t) override {}
  bool pop_finished() override { return true; }
  void wait() override {}
};

struct NoMemory final : gpu::Memory {
  gpu::Address address() const override { return 0; }
};

struct CountedMessages final : Messages {
  std::optional<gpu::Address> open_chunk(const Chunk&) override { return 0; }
  void close_chunk(const Chunk&) override {}
  void chunk_ended(int, const Chunk&, bool) override { ++chunks; }
  double chunks = 0;
};

void staged_chunks(benchmark::State& state) {
  const CopyCosts costs;
  Process process{read_settings()};
  const auto channel = std::make_unique<Channel>();
  CountedMessages sent;
  CountedMessages received;
  std::deque<Lane> lanes;
  const auto new_lane = [&]() -> Lane& {
    return lanes.emplace_back(std::make_unique<InstantStream>(), process.journal, "");
  };
  Sender sender(*channel, sent, process);
  Receiver receiver(*channel, received);
  for (int route = 0; route < kRoutes; ++route) {
    const auto ring = std::make_shared<Ring>(std::make_unique<NoMemory>(), kRing);
    receiver.open_route({route, ring, new_lane(), kRate}, costs);
    sender.open_route({route, ring, new_lane(), kRate}, route, costs);
    channel->allowances[route] = kRate;
  }
  channel->posted = 1;
  channel->end = channel->posting(0).length = kMessage;

  double sending = 0;
  double receiving = 0;
  while (state.KeepRunning()) {
    for (channel->cursor = 0; channel->head() || !sender.idle();) {
      const double start = now();
      sender.poll(false);
      sender.claim(costs);
      const double middle = now();
      receiver.drain();
      receiver.poll();
      sending += middle - start;
      receiving += now() - middle;
    }
  }
  state.counters["sender_us"] = sending / sent.chunks * 1e6;
  state.counters["receiver_us"] = receiving / received.chunks * 1e6;
}
BENCHMARK(staged_chunks);

}  // namespace
}  // namespace plait
