#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

namespace plait::test {

// The folder that `./dev test --all` makes from tools/dev/environments/NAME.yml, if it is there.
inline std::optional<std::filesystem::path> extra_environment(const std::string& name) {
  const char* all = std::getenv("EXTRA_ENVIRONMENTS");
  if (all == nullptr) return std::nullopt;
  const auto folder = std::filesystem::path(all) / name;
  return exists(folder / "plait-environment.yml") ? std::optional(folder) : std::nullopt;
}

// What a test says as it skips.
inline std::string lacks_environment(const std::string& name) {
  return "needs the environment " + name + ", which ./dev test --all makes";
}

}  // namespace plait::test
