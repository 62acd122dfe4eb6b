#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "benchmarks/compare/tables.hpp"

namespace plait::bench {
namespace {

using nlohmann::json;
using test::operator+;  // NOLINT(misc-unused-using-decls): it is used

constexpr std::string_view kColumns = "{:<30}{:>8}{:>8}{:>12}{:>8}{:>9}{:<8}{}\n";

// `tune` is the whole command but for the options that say what to write and how to search.
int show_search(const std::string& name, const Words& tune, const Words& variables) {
  constexpr double kLeastShare = 0.97;
  const test::ScratchFolder folder;
  const auto search = [&](const Words& options) {
    return json::parse(
        cli::run_well(tune + options + Words{"--json", "--iterations", "3", "-o", folder.path() / "tuned.sh"},
                      Words{"PLAIT_PROFILE=none", "OMPI_MCA_btl=^ofi"} + variables)
            .out);
  };
  const json quick = search({});
  const json all = search({"--exhaustive", "--budget", "100000"});
  const double share = quick.at("gain").get<double>() / all.at("gain").get<double>();
  const bool missed = share < kLeastShare || quick.at("trials").get<int>() * 10 >= all.at("trials");
  fmt::print(kColumns, name, quick.at("trials").dump(),
             fmt::format("{:.3f}x", quick.at("gain").get<double>()), all.at("trials").dump(),
             fmt::format("{:.3f}x", all.at("gain").get<double>()), fmt::format("{:.1f}%", 100 * share),
             verdict(missed), quick.at("settings").dump());
  return missed ? 1 : 0;
}

// The defaults suit the built-in nodes, so this is one that they do not.
int show_search_with_slow_copies() {
  json node = json::parse(ask_plait({"topo", "a100x4", "--json"}));
  node["copy_seconds"]["start"] = 100e-6;
  const test::ScratchFolder folder;
  const std::string plait = cli::own_folder() / "plait";
  return show_search("virtual a100x4, 100 us starts",
                     {plait, "run", "--virtual", folder.write("node.json", node.dump()), "--", plait, "tune",
                      "--sizes", "64M"},
                     {});
}

int show_rails_search() {
  if (const auto obstacle = test::Hosts::obstacle()) throw std::runtime_error("tuning rails " + *obstacle);
  const test::Hosts hosts({100, 50, 25, 25});
  const std::string plait = cli::own_folder() / "plait";
  const Words tune{plait,
                   "tune",
                   "--rails",
                   "--sizes",
                   "8M",
                   "--launcher",
                   fmt::to_string(fmt::join(hosts.mpirun(1), " "))};
  return show_search(
      "shaped rails of 4:2:1:1",
      Words{plait, "run", "--virtual", "a100x4", "--slowdown", "1", "--"} + hosts.on(0, tune),
      {"PLAIT_FABRIC_RAILS=" + hosts.rail_names(), "UCX_NET_DEVICES=" + hosts.rail_names() + ",plait_net"});
}

}  // namespace

int show_tuning(const Choices& choices) {
  fmt::print(
      "tuning: plait tune beside every combination, as gains over the defaults on fresh runs; the target is "
      "97% "
      "with under a tenth of the trials\n");
  fmt::print(kColumns, "Where", "Trials", "Gain", "Exhaustive", "Gain", "Share", "", "Kept");
  int missed = 0;
  const std::string plait = cli::own_folder() / "plait";
  const std::string sizes = choices.sizes.empty() ? "2M,16M" : fmt::to_string(fmt::join(choices.sizes, ","));
  for (const std::string& node : choices.nodes_or({"v100x4", "h800x8", "rtx4090x4"})) {
    if (node_label(node).find(choices.only) == std::string::npos) continue;
    const Words place = node.empty() ? Words{} : Words{"--virtual", node};
    missed += show_search(node_label(node),
                          Words{plait, "run"} + place + Words{"--", plait, "tune", "--sizes", sizes}, {});
  }
  const auto wants = [&](std::string_view name) {
    return !choices.hardware && choices.nodes.empty() && name.find(choices.only) != std::string_view::npos;
  };
  if (wants("starts")) missed += show_search_with_slow_copies();
  if (wants("rails")) missed += show_rails_search();
  fmt::print("\n");
  return missed;
}

}  // namespace plait::bench
