// MPI's collectives and one-sided calls on GPU buffers. Fails if a result is wrong.
#include <algorithm>
#include <map>
#include <string>

#include "benchmarks/common/ranks.hpp"

namespace plait::bench {
namespace {

constexpr int kBlock = 1 << 20;  // numbers
using Numbers = std::vector<int>;

// What `rank` contributes as its block number `block`.
Numbers block_of(int rank, int block) {
  Numbers numbers(kBlock);
  for (int index = 0; index < kBlock; ++index) numbers[index] = (rank + 1) * (index + 7 * block + 1);
  return numbers;
}

Numbers sum_of_blocks(int block) {
  Numbers sum = block_of(0, block);
  for (int rank = 1; rank < rank_count(); ++rank) {
    std::ranges::transform(sum, block_of(rank, block), sum.begin(), std::plus());
  }
  return sum;
}

// Each buffer has a block for every rank.
struct Buffers {
  static constexpr std::size_t kBlockBytes = kBlock * sizeof(int);

  Buffers() {
    for (int block = 0; block < rank_count(); ++block) {
      sent.write(block * kBlockBytes, block_of(my_rank(), block).data(), kBlockBytes);
    }
    received.clear();
    wait_for_gpu();
  }

  void expect(int block, const Numbers& right) const {
    Numbers numbers(kBlock);
    received.read(block * kBlockBytes, numbers.data(), kBlockBytes);
    if (numbers != right) throw std::runtime_error("block " + std::to_string(block) + " is wrong");
  }

  DeviceBuffer sent{kBlockBytes * rank_count()};
  DeviceBuffer received{kBlockBytes * rank_count()};
};

void bcast(const Buffers& buffers) {
  MPI_Bcast((my_rank() == 0 ? buffers.sent : buffers.received).data(), kBlock, MPI_INT, 0, MPI_COMM_WORLD);
  if (my_rank() != 0) buffers.expect(0, block_of(0, 0));
}

void scatter(const Buffers& buffers) {
  MPI_Scatter(buffers.sent.data(), kBlock, MPI_INT, buffers.received.data(), kBlock, MPI_INT, 0,
              MPI_COMM_WORLD);
  buffers.expect(0, block_of(0, my_rank()));
}

void allgather(const Buffers& buffers) {
  MPI_Allgather(buffers.sent.data(), kBlock, MPI_INT, buffers.received.data(), kBlock, MPI_INT,
                MPI_COMM_WORLD);
  for (int rank = 0; rank < rank_count(); ++rank) buffers.expect(rank, block_of(rank, 0));
}

void alltoall(const Buffers& buffers) {
  MPI_Alltoall(buffers.sent.data(), kBlock, MPI_INT, buffers.received.data(), kBlock, MPI_INT,
               MPI_COMM_WORLD);
  for (int rank = 0; rank < rank_count(); ++rank) buffers.expect(rank, block_of(rank, my_rank()));
}

void allreduce(const Buffers& buffers) {
  MPI_Allreduce(buffers.sent.data(), buffers.received.data(), kBlock, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  buffers.expect(0, sum_of_blocks(0));
}

void put(const Buffers& buffers) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(buffers.received.data(), Buffers::kBlockBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(buffers.sent.data(), kBlock, MPI_INT, (my_rank() + 1) % rank_count(), 0, kBlock, MPI_INT, window);
  MPI_Win_fence(0, window);
  buffers.expect(0, block_of((my_rank() + rank_count() - 1) % rank_count(), 0));
  MPI_Win_free(&window);
}

const std::map<std::string, void (*)(const Buffers&)> kCalls{{"bcast", bcast},         {"scatter", scatter},
                                                             {"allgather", allgather}, {"alltoall", alltoall},
                                                             {"allreduce", allreduce}, {"put", put}};

}  // namespace
}  // namespace plait::bench

int main(int argc, char** argv) {
  using namespace plait::bench;
  return run_ranks("collectives", [&] {
    const RankGpu gpu({});
    for (int index = 1; index < argc; ++index) kCalls.at(argv[index])(Buffers());
  });
}
