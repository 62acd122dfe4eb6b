#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace plait::bench {

// Rate against size for one kind of traffic.
struct Panel {
  struct Point {
    std::uint64_t size;
    double stock_gbps;
    double plait_gbps;
  };

  std::string title;
  std::vector<Point> points;
};

// An SVG file with the panels side by side, two in a row. Throws if it cannot be written.
void save_plot(const std::vector<Panel>& panels, const std::filesystem::path& path);

}  // namespace plait::bench
