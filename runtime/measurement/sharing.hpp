#pragma once

#include <string>
#include <vector>

#include "runtime/measurement/together.hpp"

// Each of these finds one kind of shared resource among `gpus` by trial, whatever the node says of it, and
// writes it into the node. Each relies on those above it.
namespace plait::measurement {

struct Search {
  Together& together;
  const std::vector<int>& gpus;
  Node& node;
  std::vector<std::string>& notes;
};

// Which GPUs share a path to the host, its rates and its two-way total.
void find_host_links(const Search& search);
// A bound on all host links in sum. The node has no place for one, so it only earns a note.
void find_host_memory_limit(const Search& search);
// Whether a GPU's NVLinks are a pair's own, or a port to a switch.
void find_switch_ports(const Search& search);
void find_duplex_engines(const Search& search);
void find_copy_limits(const Search& search);

}  // namespace plait::measurement
