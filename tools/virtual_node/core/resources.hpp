#pragma once

#include <vector>

#include "tools/virtual_node/core/hardware.hpp"

namespace plait::vnode {

// Where a copy goes. Either end is a GPU or kHost.
struct Path {
  int issuer;  // the GPU whose engine does the work
  int from;
  int to;
  bool through_host;  // the driver's own way between GPUs that have no access to each other
  bool by_kernel = false;

  bool touches_host() const { return through_host || from == kHost || to == kHost; }
  // Whether it uses this pair's direct link.
  bool crosses(int one, int other) const;
};

// Numbers the engines and the capacities that copies share, and says which of them a copy needs.
class Resources {
 public:
  static constexpr int kEnginesPerGpu = 2 * kMaxGpus + 4;
  static constexpr int kEngines = kMaxGpus * kEnginesPerGpu;
  static constexpr int kCount = kMaxGpus * (3 * kMaxGpus + 9);

  explicit Resources(const Hardware& hardware);

  int engine_for(const Path& path) const;
  // A resource that is crossed twice is listed twice.
  void list(const Path& path, std::vector<int>& resources) const;
  // In GB/s, which is bytes per nanosecond.
  double capacity(int resource) const { return capacities_[resource]; }
  // What makes up a pair's link, or a GPU's own part of its way to the host.
  static std::vector<int> of_link(int gpu, int other);

 private:
  void list_leg(int from, int to, bool by_kernel, std::vector<int>& resources) const;

  const Hardware& hardware_;
  std::vector<double> capacities_;
};

// Max-min fair rates: all flows speed up together, and each stops when one of its resources is full.
std::vector<double> share_fairly(const std::vector<std::vector<int>>& flows, std::vector<double> capacities);

}  // namespace plait::vnode
