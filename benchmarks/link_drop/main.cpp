// Rank 0 sends to rank 1 while a link of the virtual node drops to a part of its rate, and then recovers.
#include <string>

#include "benchmarks/bandwidth/exchange.hpp"
#include "benchmarks/common/figures.hpp"
#include "benchmarks/common/ranks.hpp"
#include "tools/virtual_node/inspect.h"

namespace plait::bench {
namespace {

constexpr int kMessagesInAPhase = 32;

void run(std::uint64_t size, int window, int gpu, int other, double factor) {
  const RankGpu own({});
  Exchange exchange(flows_of("one-way", rank_count()), size, window, size * window);
  std::uint64_t round = 0;
  for (const double phase_factor : {1.0, factor, 1.0}) {
    if (my_rank() == 0 && virtual_node_set_link_factor(gpu, other, phase_factor) != 0)
      throw std::runtime_error("the link's rate cannot be set");
    // The messages follow each other at once, so a phase's bytes are checked as a whole.
    exchange.prepare(++round);
    std::vector<double> seconds;
    for (int message = 0; message < kMessagesInAPhase; message += window) {
      line_up();
      const double start = MPI_Wtime();
      exchange.run();
      seconds.push_back(largest_of_all(MPI_Wtime() - start));
    }
    exchange.verify(round);
    if (my_rank() == 0) print_result("phase", size * window, seconds);
  }
}

}  // namespace
}  // namespace plait::bench

int main(int argc, char** argv) {
  using namespace plait::bench;
  return run_ranks("plait-link-drop", [&] {
    if (argc != 7) throw BadUsage("give --json SIZE WINDOW GPU OTHER FACTOR; plait-bench link-drop does");
    run(message_size(argv[2]), std::stoi(argv[3]), std::stoi(argv[4]), std::stoi(argv[5]),
        std::stod(argv[6]));
  });
}
