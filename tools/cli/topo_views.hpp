#pragma once

#include <string>

#include "tools/cli/importers/import.hpp"

namespace plait::cli {

// The three ways in which `plait topo` shows a node.
std::string topo_text(const importers::NotedNode& noted);
std::string topo_json(const importers::NotedNode& noted);
std::string topo_svg(const importers::NotedNode& noted);

// "NV4", "SW12", "XG" or "PCIe".
std::string short_name(const Link& link);

// "93.5" or "172": a tenth is shown only where it matters.
std::string short_rate(double gbps);

}  // namespace plait::cli
