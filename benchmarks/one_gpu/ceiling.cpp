// What the driver alone achieves: pinned copies up and down at once, and the CPU time of a chunk's calls.
#include <vector>

#include "benchmarks/common/figures.hpp"
#include "benchmarks/common/ranks.hpp"

namespace plait::bench {
namespace {

constexpr int kRounds = 15;

// Its memory and its stream last as long as the context.
struct Direction {
  explicit Direction(std::size_t size) : device(size) {
    check(cuMemAllocHost(&host, size), "cuMemAllocHost");
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
    check(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
  }

  DeviceBuffer device;
  void* host = nullptr;
  CUstream stream = nullptr;
  CUevent event = nullptr;
};

void run(std::size_t size) {
  const RankGpu gpu({});
  const Direction up(size);
  const Direction down(size);
  std::vector<double> both;
  std::vector<double> calls;
  for (int round = 0; round < kRounds; ++round) {
    const double start = MPI_Wtime();
    check(cuMemcpyDtoHAsync(up.host, up.device.address(), size, up.stream), "cuMemcpyDtoHAsync");
    check(cuEventRecord(up.event, up.stream), "cuEventRecord");
    cuEventQuery(up.event);
    calls.push_back(MPI_Wtime() - start);
    check(cuMemcpyHtoDAsync(down.device.address(), down.host, size, down.stream), "cuMemcpyHtoDAsync");
    wait_for_gpu();
    both.push_back(MPI_Wtime() - start);
  }
  print_result("up and down", size, both);
  print_result("calls", 0, calls);
}

}  // namespace
}  // namespace plait::bench

int main(int argc, char** argv) {
  using namespace plait::bench;
  return run_ranks("plait-ceiling", [&] {
    if (argc != 3) throw BadUsage("give --json SIZE; plait-bench one-gpu does");
    run(message_size(argv[2]));
  });
}
