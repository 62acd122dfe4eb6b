#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdio>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>

#include "runtime/discovery/profile_store.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/measure_views.hpp"

namespace plait::cli {
namespace {

struct MeasureRequest {
  std::string output;
  bool json = false;
};

// Draws on a terminal only, and leaves no trace.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (on_terminal_) std::cerr << "\r\x1b[K";
  }

  void show(double part_done, std::string_view step) {
    if (!on_terminal_) return;
    bar_.set_option(indicators::option::PostfixText{std::string(step)});
    bar_.set_progress(std::max(bar_.current(), static_cast<std::size_t>(100 * part_done)));
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  indicators::ProgressBar bar_{indicators::option::BarWidth{30}, indicators::option::ShowPercentage{true},
                               indicators::option::Stream{std::cerr}};
};

// To be asked before this process has contexts of its own, which a container would not let it tell apart.
std::vector<int> busy_gpus(const Node& node) {
  std::vector<int> busy;
  for (int gpu = 0; gpu < node.gpu_count(); ++gpu) {
    try {
      if (!compute_processes(node.gpus[gpu].uuid).empty()) busy.push_back(gpu);
    } catch (const gpu::Error& error) {
      fmt::print(stderr, "plait: warning: cannot tell whether GPU {} is busy: {}\n", gpu, error.what());
    }
  }
  return busy;
}

measurement::Measurement measure_with_progress(gpu::Driver& driver, const Node& discovered,
                                               const Node& earlier) {
  ProgressLine line;
  return measurement::measure_node(driver, discovered, earlier, [&](double part_done, std::string_view step) {
    line.show(part_done, step);
  });
}

void measure(const MeasureRequest& request) {
  const Discovery discovery = discover();
  const auto driver = gpu::load_driver();
  const auto destination = profile_destination(discovery.hardware, request.output);
  const std::vector<int> busy = busy_gpus(discovery.node);
  if (!busy.empty()) {
    fmt::print(stderr,
               "plait: warning: the node is busy, so rates may come out low: other processes are on GPU {}\n",
               fmt::join(busy, ", "));
  }

  auto measured = measure_with_progress(*driver, discovery.node, know_node(discovery, request.output).node);
  if (!busy.empty()) {
    measured.notes.push_back(
        fmt::format("measured while other processes were on GPU {}", fmt::join(busy, ", ")));
  }
  const Profile profile{discovery.hardware, measured.node, measured.notes};

  // The figures come first, so that they are not lost with a profile that cannot be saved.
  fmt::print("{}", request.json ? measure_json(measured, profile) : measure_text(measured));
  if (!destination) return;
  save_profile(profile, *destination);
  std::fflush(stdout);
  fmt::print(stderr, "Saved the profile as {}\n", destination->string());
}

}  // namespace

void add_measure(CLI::App& app) {
  const auto request = std::make_shared<MeasureRequest>();
  CLI::App* command =
      app.add_subcommand("measure", "Measure this node's links and what they share, and save its profile");
  command->add_flag("--json", request->json, "Print JSON: the profile, and every figure behind it");
  command
      ->add_option("-o,--output", request->output,
                   "A file or a folder for the profile, or none; by default, where applications look first")
      ->type_name("PATH")
      ->envname(kProfileVariable);
  command->callback([request] { measure(*request); });
}

}  // namespace plait::cli
