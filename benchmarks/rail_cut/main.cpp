// Rank 0 sends to rank 1 on another host, while the cable of a rail is pulled at a random moment.
#include <random>
#include <thread>

#include "benchmarks/bandwidth/exchange.hpp"
#include "benchmarks/common/figures.hpp"
#include "benchmarks/common/ranks.hpp"
#include "tests/support/hosts.hpp"

namespace plait::bench {
namespace {

constexpr int kMostTriesToRecover = 100;

class Trial {
 public:
  Trial(std::uint64_t size, int rails)
      : rails_(rails), exchange_(flows_of("one-way", rank_count()), size, 1, size) {
    std::vector<double> seconds(7);
    for (double& each : seconds) each = send([] {});
    whole_ = median(seconds);
  }

  // The seconds that the message takes beyond what the other rails need.
  double cut(std::uint64_t seed) {
    std::mt19937_64 random(seed);
    const std::string rail = "rail" + std::to_string(random() % rails_);
    const bool cuts = std::cmp_equal(random() % 2, my_rank());
    const double after = std::uniform_real_distribution(0.05, 0.9)(random) * whole_;
    const double took = send([&] {
      sleep_for(after);
      if (cuts) test::set_link(rail, false);
    });
    if (cuts) test::set_link(rail, true);
    // Every rail must be back in use, or the next cut would be a second one.
    for (int tries = 0; send([] {}) > whole_ * (1 + 0.5 / (rails_ - 1)); ++tries) {
      if (tries == kMostTriesToRecover) throw std::runtime_error(rail + " was not taken back");
    }
    return took - (after + (whole_ - after) * rails_ / (rails_ - 1));
  }

 private:
  double send(const std::function<void()>& meanwhile) {
    exchange_.prepare(++round_);
    line_up();
    const double start = MPI_Wtime();
    const std::jthread beside(meanwhile);
    exchange_.run();
    const double took = largest_of_all(MPI_Wtime() - start);
    exchange_.verify(round_);
    return took;
  }

  int rails_;
  Exchange exchange_;
  std::uint64_t round_ = 0;
  double whole_ = 0;
};

}  // namespace
}  // namespace plait::bench

int main(int argc, char** argv) {
  using namespace plait::bench;
  return run_ranks("plait-rail-cut", [&] {
    if (argc != 5) throw BadUsage("give --json SIZE RAILS TRIES; plait-bench rails does");
    const RankGpu own({});
    Trial trial(message_size(argv[2]), std::stoi(argv[3]));
    std::vector<double> delays;
    for (int seed = 1; seed <= std::stoi(argv[4]); ++seed) delays.push_back(trial.cut(seed));
    if (my_rank() == 0) print_result("cut", message_size(argv[2]), delays);
  });
}
