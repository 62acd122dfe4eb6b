#include "benchmarks/bandwidth/collective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "benchmarks/bandwidth/payload.hpp"
#include "benchmarks/common/ranks.hpp"

namespace plait::bench {

std::vector<std::uint64_t> Collective::combined(int first_rank, int end_rank, std::uint64_t round) const {
  std::vector<std::uint64_t> all(source_.size() / sizeof(std::uint64_t) + 1);
  std::vector<std::uint64_t> one(all.size());
  for (int rank = first_rank; rank < end_rank; ++rank) {
    Payload(rank, round).fill(0, one);
    std::ranges::transform(all, one, all.begin(), std::bit_xor{});
  }
  return all;
}

void Collective::prepare(std::uint64_t round) {
  result_.clear();
  const bool is_root = kind_ == Kind::broadcast && my_rank() == 0;
  (is_root ? result_ : source_).write(0, combined(my_rank(), my_rank() + 1, round).data(), source_.size());
  wait_for_gpu();
}

void Collective::run() {
  const int count = static_cast<int>(source_.size());
  if (kind_ == Kind::broadcast) {
    MPI_Bcast(result_.data(), count, MPI_BYTE, 0, MPI_COMM_WORLD);
  } else {
    MPI_Allreduce(source_.data(), result_.data(), count, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
  }
}

void Collective::verify(std::uint64_t round) {
  const std::vector expected = combined(0, kind_ == Kind::broadcast ? 1 : rank_count(), round);
  std::vector<std::uint64_t> found(expected.size());
  result_.read(0, found.data(), result_.size());
  if (std::memcmp(found.data(), expected.data(), result_.size()) != 0)
    throw std::runtime_error(
        fmt::format("the result of {} bytes is wrong in round {}", result_.size(), round));
}

}  // namespace plait::bench
