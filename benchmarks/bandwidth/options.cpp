#include "benchmarks/bandwidth/options.hpp"

#include "benchmarks/bandwidth/pattern.hpp"
#include "benchmarks/common/arguments.hpp"
#include "benchmarks/common/figures.hpp"

namespace plait::bench {

std::optional<BandwidthOptions> parse_bandwidth_options(int argc, char** argv) {
  BandwidthOptions options{.sizes = parse_sizes("1:64M")};
  CLI::App app("Times MPI messages between GPU buffers, and checks every byte.", "plait-bandwidth");
  app.add_option("--pattern", options.pattern, "Who sends to whom")
      ->check(CLI::IsMember(pattern_names()))
      ->capture_default_str();
  app.add_option("--gpus", options.gpus,
                 "The GPUs of a node's ranks, as in 0,5; by default each takes the next")
      ->delimiter(',')
      ->check(CLI::Range(0, 1023));
  app.add_option_function<std::string>(
         "--sizes", [&](const std::string& text) { options.sizes = parse_sizes(text); },
         "Sizes and ranges: 8M,64M or FIRST:LAST[:FACTOR]")
      ->default_str("1:64M");
  app.add_option("--window", options.window, "Messages in flight from a sender to a receiver")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  app.add_option("--iterations", options.iterations,
                 "Timed exchanges of a size; by default 3 to 21, by volume")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--warmup", options.warmup, "Exchanges before those")
      ->check(CLI::Range(0, 1'000'000))
      ->capture_default_str();
  app.add_option("--memory", options.memory,
                 "What a rank may allocate in each direction before buffers are shared")
      ->transform(CLI::AsSizeValue(false))
      ->default_str("1G");
  app.add_option("--compute-us", options.compute_us,
                 "Microseconds away from MPI before each exchange, not timed")
      ->check(CLI::Range(0.0, 1e9));
  app.add_option("--skew-us", options.skew_us,
                 "Each rank starts up to this much late, at random; this is timed")
      ->check(CLI::Range(0.0, 1e9));
  app.add_option("--seed", options.seed, "For the skew")->capture_default_str();
  app.add_flag("--json", options.json, "Print one line of JSON a size, with the time of every exchange");
  if (!parse_on_every_rank(app, argc, argv)) return std::nullopt;
  return options;
}

}  // namespace plait::bench
