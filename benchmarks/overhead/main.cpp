// A plain MPI program for two ranks. It times what a transport could slow without moving large messages, on
// the wall clock, and prints a line of JSON for each.
#include <fmt/ranges.h>

#include <chrono>
#include <ctime>

#include "benchmarks/bandwidth/payload.hpp"
#include "benchmarks/common/ranks.hpp"

namespace plait::bench {
namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void print(const char* name, const std::vector<double>& seconds) {
  if (my_rank() == 0) fmt::print("{{\"name\": \"{}\", \"seconds\": [{}]}}\n", name, fmt::join(seconds, ", "));
}

// The first run warms up.
std::vector<double> time_runs(int runs, int steps_in_a_run, const std::function<void()>& step) {
  std::vector<double> seconds;
  for (int run = -1; run < runs; ++run) {
    line_up();
    const double start = now();
    for (int index = 0; index < steps_in_a_run; ++index) step();
    if (run >= 0) seconds.push_back((now() - start) / steps_in_a_run);
  }
  return seconds;
}

// Runs are short, so that some pass undisturbed.
std::vector<double> latency(void* buffer, int round_trips) {
  const int peer = 1 - my_rank();
  std::vector<double> seconds = time_runs(201, round_trips, [&] {
    if (my_rank() == 0) MPI_Send(buffer, 8, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(buffer, 8, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (my_rank() == 1) MPI_Send(buffer, 8, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  });
  for (double& round_trip : seconds) round_trip /= 2;
  return seconds;
}

std::vector<double> queued_gets() {
  constexpr int kGets = 10'000;
  constexpr int kBytes = 32 << 10;
  constexpr std::size_t kPlaces = 64;
  const DeviceBuffer buffer(kPlaces * kBytes);
  const Payload payload(0, 0);
  std::vector<std::uint64_t> words(buffer.size() / sizeof(std::uint64_t));
  if (my_rank() == 1) payload.fill(0, words);
  buffer.write(0, words.data(), buffer.size());
  wait_for_gpu();

  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(buffer.data(), static_cast<MPI_Aint>(buffer.size()), kBytes, MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  const std::vector<double> seconds = time_runs(5, 1, [&] {
    for (std::size_t get = 0; my_rank() == 0 && get < kGets; ++get) {
      const std::size_t place = get % kPlaces;
      MPI_Get(buffer.data() + place * kBytes, kBytes, MPI_BYTE, 1, static_cast<MPI_Aint>(place), kBytes,
              MPI_BYTE, window);
    }
    MPI_Win_flush_all(window);
  });
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);

  buffer.read(0, words.data(), buffer.size());
  if (payload.first_wrong(0, words.data(), buffer.size()))
    throw std::runtime_error("a get brought a wrong byte");
  return seconds;
}

// The CPU time of all threads while the program sleeps for a second, soon after a large message.
double idle_cpu() {
  const DeviceBuffer buffer(64 << 20);
  MPI_Bcast(buffer.data(), static_cast<int>(buffer.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
  line_up();
  sleep_for(0.1);
  const std::clock_t start = std::clock();
  sleep_for(1);
  return largest_of_all(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

}  // namespace
}  // namespace plait::bench

int main() {
  using namespace plait::bench;
  const double start = now();
  return run_ranks("plait-overhead", [&] {
    print("init", {largest_of_all(now() - start)});
    if (rank_count() != 2) throw BadUsage("needs two ranks; start it with mpirun -n 2");
    const RankGpu gpu({});
    print("gets", queued_gets());
    std::uint64_t word = 0;
    print("host latency", latency(&word, 500));
    print("gpu latency", latency(DeviceBuffer(sizeof word).data(), 20));
    print("idle", {idle_cpu()});
  });
}
