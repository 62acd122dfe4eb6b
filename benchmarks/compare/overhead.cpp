#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "benchmarks/common/figures.hpp"
#include "benchmarks/compare/tables.hpp"

namespace plait::bench {
namespace {

constexpr std::string_view kColumns = "{:<23}{:<38}{:>10}{:>10}{:>10}{:>14}{:>10}{}\n";
constexpr int kUsualRepeat = 7;

struct Cost {
  const char* name;  // as plait-overhead prints it
  const char* label;
  double units_a_second;
  bool as_ratio;
  double limit;  // on the ratio, or on the difference in units
};

constexpr std::array kCosts{Cost{"idle", "CPU in an idle second, ms", 1e3, false, 1},
                            Cost{"init", "MPI_Init, ms", 1e3, false, 20},
                            Cost{"host latency", "Latency of 8 bytes, host memory, us", 1e6, true, 1.03},
                            Cost{"gpu latency", "Latency of 8 bytes, GPU memory, us", 1e6, true, 1.03},
                            Cost{"gets", "10,000 queued gets of 32 KiB, ms", 1e3, true, 1.03}};

using Samples = std::map<std::string, std::vector<double>>;  // one from each job

// Whatever else the machine does can only add time.
double least(const std::vector<double>& seconds) { return std::ranges::min(seconds); }

Report sample(const Job& job, Transport transport, Samples& samples) {
  Report report = launch(job, transport);
  for (const Result& result : report.results) samples[result.name].push_back(least(result.seconds));
  return report;
}

int compare(const std::string& node, int repeat) {
  const Job job{.node = node, .program = "plait-overhead", .slowdown = 1};
  Samples stock;
  Samples plait;
  for (int round = 0; round < repeat; ++round) {
    sample(job, Transport::stock, stock);
    if (sample(job, Transport::plait, plait).bytes_by_route["direct"] == 0) {
      throw std::runtime_error(
          "Plait carried nothing directly, so the gets do not measure it; see plait doctor");
    }
  }

  int missed = 0;
  for (const Cost& cost : kCosts) {
    const double before = least(stock.at(cost.name)) * cost.units_a_second;
    const double after = least(plait.at(cost.name)) * cost.units_a_second;
    const double added = cost.as_ratio ? after / before : after - before;
    const auto show = [&](double value) {
      return cost.as_ratio ? fmt::format("{:.3f}x", value) : fmt::format("{:+.2f}", value);
    };
    missed += added > cost.limit ? 1 : 0;
    fmt::print(kColumns, node_label(node), cost.label, fmt::format("{:.4g}", before),
               fmt::format("{:.4g}", after), show(added),
               fmt::format("{:.0f}%", 100 * spread(stock.at(cost.name))), show(cost.limit),
               added > cost.limit ? " MISSED" : "");
  }
  return missed;
}

}  // namespace

int show_overhead(const Choices& choices) {
  const int repeat = choices.repeat.value_or(kUsualRepeat);
  fmt::print(
      "overhead: on the wall clock, so use an idle machine; the best run in {} jobs each, taken in turn\n",
      repeat);
  fmt::print(kColumns, "Node", "Cost", "Stock", "Plait", "Added", "Stock spread", "Limit", "");
  int missed = 0;
  for (const std::string& node : choices.nodes_or({"a100x4"})) missed += compare(node, repeat);
  fmt::print("\n");
  return missed;
}

}  // namespace plait::bench
