#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "tools/cli/importers/facts.hpp"
#include "tools/cli/importers/text.hpp"

namespace plait::importers {

// One reader for each format. All take clean text, and throw BadNode.

Facts read_nvidia_smi(const Lines& lines);
Facts read_rocm_smi(const Lines& lines);
Facts read_hwloc(std::string_view text);
Facts read_nccl(std::string_view text);
Facts read_nvbandwidth(const Lines& lines);
Facts read_nvbandwidth_json(const nlohmann::ordered_json& json);
Facts read_p2p_test(const Lines& lines);
Facts read_rocm_bandwidth_test(const Lines& lines);

// Whether the text has a row of nvidia-smi's matrix or its header, which have no title to know them by.
bool has_nvidia_smi_matrix(std::string_view text);

// The kernel's distance between two GPUs, which both of AMD's tools print, grows by this with each xGMI hop.
inline constexpr int kXgmiHopWeight = 15;

}  // namespace plait::importers
