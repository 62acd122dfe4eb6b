// Reads nvbandwidth's text and JSON. Only its copy-engine tests count, since Plait runs no kernels.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "tools/cli/importers/readers.hpp"
#include "tools/cli/importers/table.hpp"

namespace plait::importers {
namespace {

struct Test {
  std::string description;
  std::vector<std::vector<double>> rates;  // empty if it was waived
};

struct Run {
  std::vector<std::string> devices;
  std::map<std::string, Test, std::less<>> tests;

  std::size_t gpu_count() const {
    std::size_t count = devices.size();
    for (const auto& [name, test] : tests) {
      if (count == 0 && !test.rates.empty()) count = test.rates.front().size();
    }
    return count;
  }

  // Null if it was not run, or was waived.
  const Test* result(std::string_view name, std::size_t rows) const {
    const auto found = tests.find(name);
    if (found == tests.end() || found->second.rates.empty()) return nullptr;
    const auto& rates = found->second.rates;
    const auto is_whole = [columns = gpu_count()](const auto& row) { return row.size() == columns; };
    if (rates.size() < rows || !std::ranges::all_of(rates, is_whole)) {
      throw BadNode(fmt::format("the matrix of {} is cut off, or is not for {} GPUs", name, gpu_count()));
    }
    return &found->second;
  }

  std::vector<double> host_rates(std::string_view name) const {
    const Test* test = result(name, 1);
    return test != nullptr ? test->rates.front() : std::vector<double>(gpu_count());
  }
};

// "0: NVIDIA H800 (00000000:0c:00): (node0)"
std::string device_name(std::string_view entry) {
  return printable(trimmed(after(entry.substr(0, entry.find(" (")), ":")));
}

void read_host_rates(const Run& run, Facts& facts) {
  const auto down = run.host_rates("host_to_device_memcpy_ce");
  const auto up = run.host_rates("device_to_host_memcpy_ce");
  // Each of these reports its own direction while the other is busy.
  const auto down_of_both = run.host_rates("host_to_device_bidirectional_memcpy_ce");
  const auto up_of_both = run.host_rates("device_to_host_bidirectional_memcpy_ce");
  const auto down_to_all = run.host_rates("host_to_all_memcpy_ce");
  bool slower_together = false;
  facts.shows_uplinks = true;
  for (int gpu = 0; gpu < facts.gpu_count(); ++gpu) {
    const bool has_both = down_of_both[gpu] > 0 && up_of_both[gpu] > 0;
    facts.gpus[gpu].measured = {up[gpu], down[gpu], has_both ? down_of_both[gpu] + up_of_both[gpu] : 0};
    slower_together |= down_to_all[gpu] > 0 && down_to_all[gpu] < 0.7 * down[gpu];
    facts.shows_uplinks &= down[gpu] > 0 && down_to_all[gpu] >= 0.7 * down[gpu];
  }
  if (slower_together) {
    facts.notes.emplace_back(
        "Host copies are slower to all GPUs at once, so some share a PCIe switch or memory.");
  }
}

void read_peer_rates(const Run& run, Facts& facts) {
  constexpr std::string_view kRead = "device_to_device_memcpy_read_ce";
  constexpr std::string_view kWrite = "device_to_device_memcpy_write_ce";
  if (!run.tests.contains(kRead) && !run.tests.contains(kWrite)) {
    if (facts.gpu_count() > 1)
      facts.lacks = fmt::format("lacks the rates between GPUs (nvbandwidth's {})", kRead);
    return;
  }
  const Test* test = run.result(kRead, facts.gpus.size());
  if (test == nullptr) test = run.result(kWrite, facts.gpus.size());
  const bool column_sends = test != nullptr && contains(test->description, "<-");
  for (int from = 0; from < facts.gpu_count(); ++from) {
    for (int to = 0; to < facts.gpu_count(); ++to) {
      // nvbandwidth waives the test when no pair has P2P, and prints N/A for a single pair without.
      PairFacts& pair = facts.pair(from, to);
      if (test != nullptr) pair.measured_gbps = column_sends ? test->rates[to][from] : test->rates[from][to];
      pair.p2p = pair.measured_gbps > 0;
    }
  }
}

Facts facts_of(const Run& run) {
  if (run.tests.empty()) throw BadNode("the output of nvbandwidth is cut off before its first result");
  Facts facts(run.gpu_count());
  facts.format = "nvbandwidth";
  facts.is_benchmark = true;
  for (std::size_t gpu = 0; gpu < run.devices.size(); ++gpu) facts.gpus[gpu].name = run.devices[gpu];
  read_host_rates(run, facts);
  read_peer_rates(run, facts);
  return facts;
}

Test read_matrix(const Lines& lines, std::size_t place) {
  Test test{.description = std::string(lines[place].text)};
  const std::size_t columns = place + 1 < lines.size() ? count_labels(lines[place + 1].text, "") : 0;
  check_gpu_limit(columns);
  const Table table =
      read_table(lines, place + 1, {"", contains(test.description, "GPU(row)") ? columns : 1, columns});
  for (int row = 0; row < table.size(); ++row) {
    auto& rates = test.rates.emplace_back(columns);
    for (int column = 0; double& rate : rates) rate = table.number(row, column++);
  }
  return test;
}

double rate_in(const nlohmann::ordered_json& cell) {
  const std::string word = cell.is_string() ? cell.get<std::string>() : cell.dump();
  if (word == "N/A" || cell.is_null()) return 0;
  if (const auto rate = number_in<double>(word)) return *rate;
  throw BadNode(fmt::format("\"{}\" in a bandwidth_matrix is not a number", printable(word)));
}

}  // namespace

Facts read_nvbandwidth(const Lines& lines) {
  Run run;
  std::string running;
  for (std::size_t place = 0; place < lines.size(); ++place) {
    const std::string_view text = lines[place].text;
    const Words words = split(text, " .:");
    if (words.empty()) continue;
    const std::string_view second = words.size() > 1 ? words[1] : "";
    if (words[0] == "Device" && number_in<int>(second) == static_cast<int>(run.devices.size())) {
      run.devices.push_back(device_name(text));
      check_gpu_limit(run.devices.size());
    } else if (words[0] == "Running") {
      running = second;
    } else if (words[0] == "Waived" || words[0] == "Waiving") {
      run.tests.try_emplace(second.ends_with("_ce") ? std::string(second) : running);
    } else if (words[0] == "memcpy" && contains(text, "(row)")) {
      run.tests.try_emplace(running, read_matrix(lines, place));
    }
  }
  return facts_of(run);
}

Facts read_nvbandwidth_json(const nlohmann::ordered_json& json) {
  Run run;
  if (const auto devices = json.find("GPU Device list"); devices != json.end()) {
    check_gpu_limit(devices->size());
    for (const auto& entry : *devices) run.devices.push_back(device_name(entry.get<std::string>()));
  }
  for (const auto& entry : json.at("testcases")) {
    const bool waived = entry.value("status", "") == "Waived";
    const auto name = entry.value("name", "");
    if (!name.ends_with("_ce") || (!waived && !entry.contains("bandwidth_matrix"))) continue;
    Test& test = run.tests[name] = {.description = entry.value("bandwidth_description", "")};
    if (waived) continue;
    for (const auto& row : entry.at("bandwidth_matrix")) {
      auto& rates = test.rates.emplace_back();
      for (const auto& cell : row) rates.push_back(rate_in(cell));
    }
  }
  return facts_of(run);
}

}  // namespace plait::importers
