// Reads `rocm-smi --showtopo`, and `--shownodesbw` and `--showproductname` where they were asked for too.

#include <fmt/format.h>

#include <algorithm>

#include "tools/cli/importers/readers.hpp"
#include "tools/cli/importers/table.hpp"

namespace plait::importers {
namespace {

constexpr int kMaxWidth = 16;

std::optional<Table> section(const Lines& lines, std::string_view title) {
  const auto found =
      std::ranges::find_if(lines, [&](const Line& line) { return contains(line.text, title); });
  if (found == lines.end()) return std::nullopt;
  return read_square_table(lines, found - lines.begin() + 1, "GPU");
}

struct Sections {
  Table types;
  std::optional<Table> weights, hops, bandwidths;
};

// "50000-200000" is the rate of one link and that of all the pair's links.
int width_in(std::string_view range) {
  const int one = number_in<int>(range.substr(0, range.find('-'))).value_or(0);
  const int all = number_in<int>(after(range, "-")).value_or(0);
  return one > 0 && all / one <= kMaxWidth ? all / one : 0;
}

void read_pair(const Sections& sections, int a, int b, Facts& facts) {
  const std::string_view type = sections.types.cell(a, b);
  if (type != sections.types.cell(b, a) || (type != "XGMI" && type != "PCIE")) {
    refuse(sections.types.rows[a].line,
           fmt::format("the link type of GPU{} and GPU{} is not XGMI or PCIE both ways", a, b));
  }
  if (type == "PCIE") return;
  // MI250 nodes report one hop for every pair, and only the weight tells a neighbour from the rest.
  const bool forwarded = (sections.hops && sections.hops->number(a, b) > 1) ||
                         (sections.weights && sections.weights->number(a, b) >= 2 * kXgmiHopWeight);
  facts.join(a, b, forwarded ? Wire::forwarded : Wire::xgmi,
             sections.bandwidths ? width_in(sections.bandwidths->cell(a, b)) : 0);
}

// "GPU[0] : (Topology) Numa Node: 1", which some versions start with "GPU 0".
void read_property(std::string_view line, Facts& facts) {
  const Words label = split(line.substr(0, line.find(':')), " []");
  const auto index = label.size() == 2 && label[0] == "GPU" ? number_in<int>(label[1]) : std::nullopt;
  if (!index || *index >= facts.gpu_count()) return;
  GpuFacts& gpu = facts.gpus[*index];
  const std::string_view value = trimmed(line.substr(line.rfind(':') + 1));
  if (contains(line, "Numa Node:")) gpu.numa_node = number_in<int>(value).value_or(-1);
  if (contains(line, "Card series:") || contains(line, "Card Series:")) gpu.name = printable(value);
}

}  // namespace

Facts read_rocm_smi(const Lines& lines) {
  Sections sections{.weights = section(lines, "Weight between two GPUs"),
                    .hops = section(lines, "Hops between two GPUs"),
                    .bandwidths = section(lines, "= Bandwidth =")};
  auto types = section(lines, "Link Type between two GPUs");
  if (!types)
    throw BadNode("the output of rocm-smi is cut off or lacks the link types that --showtopo prints");
  sections.types = std::move(*types);

  Facts facts(sections.types.rows.size());
  facts.format = "rocm-smi --showtopo";
  facts.amd = true;
  for (const auto* table : {&sections.weights, &sections.hops, &sections.bandwidths}) {
    if (*table) require_size(**table, facts.gpu_count());
  }
  for_each_pair(facts.gpu_count(), [&](int a, int b) { read_pair(sections, a, b, facts); });
  for (const Line& line : lines) read_property(line.text, facts);
  return facts;
}

}  // namespace plait::importers
