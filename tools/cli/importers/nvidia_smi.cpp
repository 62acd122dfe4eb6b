// Reads `nvidia-smi topo -m`, and `topo -p2p r` and the GPUs' names where they were pasted with it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "tools/cli/importers/gpu_models.hpp"
#include "tools/cli/importers/readers.hpp"
#include "tools/cli/importers/table.hpp"

namespace plait::importers {
namespace {

constexpr int kMaxWidth = 72;
constexpr std::array<std::string_view, 6> kPciePaths{"PIX", "PXB", "PHB", "NODE", "SYS", "SOC"};
constexpr std::array<std::string_view, 7> kP2pStates{"OK", "CNS", "GNS", "TNS", "NS", "DR", "U"};

bool is_among(const auto& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}
bool is_behind_one_switch(std::string_view cell) { return cell == "PIX" || cell == "PXB"; }

bool is_header(std::string_view line) {
  if (!line.starts_with("GPU0 ")) return false;
  const Words words = split(line);
  return words.size() > 1 && (words[1] == "GPU1" || contains(line, "CPU Affinity") || words[1] == "NIC0");
}

bool is_row(std::string_view line) {
  return contains(line, " X") && number_after("GPU", line.substr(0, line.find(' '))) &&
         is_among(split(line), "X");
}

struct Matrix {
  std::string_view header;
  Table table;
  int devices = 0;  // the GPUs, then the NICs

  bool shows_p2p() const { return table.size() > 1 && is_among(kP2pStates, table.cell(0, 1)); }
};

// Empty if there is none. A paste may leave a label or a mangled colour code before it.
std::string_view header_at(const Lines& lines, std::size_t place) {
  std::string_view line = lines[place].text;
  if (place + 1 < lines.size() && is_row(lines[place + 1].text)) {
    line.remove_prefix(std::min(line.rfind("GPU0 "), line.size()));
  }
  return is_header(line) ? line : "";
}

Matrix read_matrix(const Lines& lines, std::size_t place) {
  const std::string_view header = header_at(lines, place);
  const std::size_t gpus = count_labels(header, "GPU");
  const std::size_t devices = split(header.substr(0, header.find(" CPU"))).size();
  // The rows of the NICs add nothing to those of the GPUs, and people often leave them out.
  return {header, read_table(lines, place, {"GPU", gpus, devices}), static_cast<int>(devices)};
}

void read_pair(const Table& table, int a, int b, Facts& facts) {
  const std::string_view cell = table.cell(a, b);
  const int width = number_after("NV", cell).value_or(0);
  if (width > 0 && width <= kMaxWidth) {
    facts.join(a, b, Wire::nvlink, width);
  } else if (!is_among(kPciePaths, cell)) {
    refuse(table.rows[a].line,
           fmt::format("\"{}\" between GPU{} and GPU{} is none of NV#, PIX, PXB, PHB, NODE, SYS",
                       printable(cell), a, b));
  }
  if (table.cell(b, a) != cell) {
    refuse(table.rows[b].line, fmt::format("GPU{} to GPU{} is \"{}\", but the other way is {}", b, a,
                                           printable(table.cell(b, a)), cell));
  }
  if (is_behind_one_switch(cell)) facts.share_uplink(a, b);
}

// NV# hides the PCIe path of a pair, but two GPUs that share a switch with one NIC share it with each other.
void read_nic_columns(const Matrix& matrix, Facts& facts) {
  std::vector<bool> beside_nic(facts.gpus.size());
  for (int nic = facts.gpu_count(); nic < matrix.devices; ++nic) {
    std::optional<int> first;
    for (int gpu = 0; gpu < facts.gpu_count(); ++gpu) {
      if (!is_behind_one_switch(matrix.table.cell(gpu, nic))) continue;
      first = first.value_or(gpu);
      facts.share_uplink(*first, gpu);
      beside_nic[gpu] = true;
    }
  }
  facts.shows_uplinks = !facts.has(Wire::nvlink) || std::ranges::count(beside_nic, false) == 0;
}

// Counts from the right, because an empty CPU Affinity cell leaves no word behind.
int numa_node_of(const Matrix& matrix, int gpu) {
  if (!contains(matrix.header, "NUMA Affinity")) return -1;
  const Words& cells = matrix.table.rows[gpu].cells;
  const int place = static_cast<int>(cells.size()) - (contains(matrix.header, "GPU NUMA ID") ? 2 : 1);
  return place >= matrix.devices ? number_in<int>(cells[place]).value_or(-1) : -1;
}

Facts read_links(const Matrix& matrix) {
  Facts facts(matrix.table.rows.size());
  facts.format = "nvidia-smi topo -m";
  for (int gpu = 0; gpu < facts.gpu_count(); ++gpu) {
    if (matrix.table.cell(gpu, gpu) != "X") {
      refuse(matrix.table.rows[gpu].line, fmt::format("GPU{} lacks the X in its own column", gpu));
    }
    facts.gpus[gpu].numa_node = numa_node_of(matrix, gpu);
  }
  for_each_pair(facts.gpu_count(), [&](int a, int b) { read_pair(matrix.table, a, b, facts); });
  read_nic_columns(matrix, facts);
  return facts;
}

// NVLink pairs are left alone: `topo -p2p p` asks about PCIe only, and prints a matrix like any other.
void read_p2p_states(const Table& table, Facts& facts) {
  require_size(table, facts.gpu_count());
  for_each_pair(facts.gpu_count(), [&](int a, int b) {
    if (facts.pair(a, b).wire != Wire::none) return;
    facts.pair(a, b).p2p = table.cell(a, b) == "OK";
    facts.pair(b, a).p2p = table.cell(b, a) == "OK";
  });
}

// "GPU 0: NVIDIA A100 (UUID: ...)" from `-L`, and "GPU 0,1: NVIDIA A100" from the reports of frameworks.
void read_listed_name(std::string_view line, Facts& facts) {
  const std::string_view name = after(line.substr(0, line.find(" (UUID")), ": ");
  for (const std::string_view word : split(after(line.substr(0, line.find(':')), "GPU "), ",")) {
    const auto gpu = number_in<int>(word);
    if (!gpu || *gpu >= facts.gpu_count() || !facts.gpus[*gpu].name.empty()) return;
    if (!contains(line, " (UUID") && find_gpu_model(printable(name)) == nullptr) return;
    facts.gpus[*gpu].name = printable(name);
  }
}

// "0  NVIDIA A100  On  00000000:07:00.0 Off ...", a row of plain nvidia-smi.
void read_tabled_name(std::string_view line, Facts& facts) {
  const Words words = split(line);
  const auto gpu = number_in<int>(words.front());
  const auto mode = std::ranges::find_first_of(words, std::array<std::string_view, 2>{"On", "Off"});
  if (!gpu || *gpu >= facts.gpu_count() || mode == words.end()) return;
  facts.gpus[*gpu].name = printable(fmt::to_string(fmt::join(words.begin() + 1, mode, " ")));
}

void read_names(const Lines& lines, Facts& facts) {
  for (const Line& line : lines) {
    if (line.text.starts_with("GPU ")) read_listed_name(line.text, facts);
  }
  // The table shortens long names, so it only stands in for a list.
  if (!facts.gpus.front().name.empty()) return;
  for (const Line& line : lines) {
    if (contains(line.text, ":00.0 ")) read_tabled_name(line.text, facts);
  }
}

}  // namespace

bool has_nvidia_smi_matrix(std::string_view text) {
  constexpr auto kEnd = std::string_view::npos;
  for (std::size_t start = text.find("GPU"); start != kEnd;) {
    const std::size_t end = text.find('\n', start);
    const std::string_view line = text.substr(start, end - start);
    if (is_header(line) || is_row(line)) return true;
    start = text.find("GPU", end);
  }
  return false;
}

Facts read_nvidia_smi(const Lines& lines) {
  std::optional<Facts> facts;
  std::optional<Table> p2p;
  for (std::size_t place = 0; place < lines.size(); ++place) {
    if (header_at(lines, place).empty()) continue;
    Matrix matrix = read_matrix(lines, place);
    if (matrix.shows_p2p()) {
      if (!p2p) p2p = std::move(matrix.table);
    } else if (facts) {
      facts->notes.emplace_back("The file has more than one matrix; the first was read.");
      break;
    } else {
      facts = read_links(matrix);
    }
  }
  if (!facts) {
    throw BadNode(p2p ? "nvidia-smi topo -p2p lacks the links; add the output of nvidia-smi topo -m"
                      : "the matrix of nvidia-smi topo -m is cut off: it lacks the line GPU0 GPU1 ...");
  }
  if (p2p) read_p2p_states(*p2p, *facts);
  read_names(lines, *facts);
  return std::move(*facts);
}

}  // namespace plait::importers
