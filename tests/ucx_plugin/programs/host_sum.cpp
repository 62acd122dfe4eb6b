// An MPI program that has nothing to do with GPUs.
#include <mpi.h>

#include <cstdio>
#include <numeric>
#include <vector>

int main() {
  constexpr int kCount = 1 << 20;
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<int> numbers(kCount, rank + 1);
  MPI_Allreduce(MPI_IN_PLACE, numbers.data(), kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%d\n", std::reduce(numbers.begin(), numbers.end()));
  MPI_Finalize();
}
