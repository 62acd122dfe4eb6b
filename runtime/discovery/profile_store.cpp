#include "runtime/discovery/profile_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <random>

#include "paths/descriptor.hpp"

namespace plait {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNoProfile = "none";

// As the XDG specification asks, a relative path counts as unset.
std::optional<fs::path> user_folder(const char* variable, const char* under_home) {
  if (const char* folder = std::getenv(variable); folder != nullptr && *folder == '/') return folder;
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/')
    return fs::path(home) / under_home;
  return std::nullopt;
}

std::string read_profile_file(const fs::path& path) {
  // Opening a named pipe would otherwise wait for a writer.
  const Descriptor file(
      checked(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), "cannot open it"));
  struct stat status{};
  checked(fstat(file.get(), &status), "cannot read it");
  if (!S_ISREG(status.st_mode)) throw BadNode("it is not a regular file");
  // One byte over the limit is enough for the parser to refuse it.
  std::string text(std::min<std::size_t>(status.st_size, kMaxProfileBytes + 1), '\0');
  std::size_t size = 0;
  while (const auto more =
             checked(read(file.get(), text.data() + size, text.size() - size), "cannot read it")) {
    size += more;
  }
  text.resize(size);
  return text;
}

void write_new_file(const fs::path& path, std::string_view text) {
  const Descriptor file(checked(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), "open"));
  while (!text.empty()) text.remove_prefix(checked(write(file.get(), text.data(), text.size()), "write"));
  checked(fsync(file.get()), "fsync");
}

}  // namespace

std::vector<fs::path> profile_paths(std::string_view hardware, std::string_view profile_setting) {
  if (profile_setting == kNoProfile) return {};
  const std::string file = fmt::format("{}.json", hardware);
  if (!profile_setting.empty()) {
    const fs::path path(profile_setting);
    std::error_code unreadable;
    return {!path.has_filename() || fs::is_directory(path, unreadable) ? path / file : path};
  }
  std::vector<fs::path> paths;
  for (const auto& folder : {user_folder("XDG_CACHE_HOME", ".cache"),
                             user_folder("XDG_CONFIG_HOME", ".config"), std::optional<fs::path>("/etc")}) {
    if (folder) paths.push_back(*folder / "plait" / file);
  }
  return paths;
}

bool may_have_profile(std::string_view profile_setting) {
  return std::ranges::any_of(profile_paths("any", profile_setting), [](const fs::path& path) {
    std::error_code unreadable;
    return fs::exists(path, unreadable) || fs::exists(path.parent_path(), unreadable);
  });
}

std::optional<fs::path> profile_destination(std::string_view hardware, std::string_view profile_setting) {
  const std::vector<fs::path> paths = profile_paths(hardware, profile_setting);
  if (paths.empty()) return std::nullopt;
  return paths.front();
}

KnownNode know_node(const Discovery& discovery, std::string_view profile_setting) {
  KnownNode known{discovery.node, kDiscovered};
  for (const fs::path& path : profile_paths(discovery.hardware, profile_setting)) {
    std::error_code unreadable;
    if (profile_setting.empty() && !fs::exists(path, unreadable) && !unreadable) continue;
    try {
      const Profile profile = parse_profile(read_profile_file(path));
      known.node = apply_profile(profile, discovery.node, discovery.hardware);
      known.profile = profile;
      known.origin = path.string();
      known.notes.insert(known.notes.end(), profile.notes.begin(), profile.notes.end());
      break;
    } catch (const std::exception& error) {
      known.notes.push_back(fmt::format("ignored the profile {:?}: {}", path.string(), error.what()));
    }
  }
  return known;
}

KnownNode know_node(std::string_view profile_setting) { return know_node(discover(), profile_setting); }

Profile profile_to_extend(const Discovery& discovery, std::string_view profile_setting) {
  KnownNode known = know_node(discovery, profile_setting);
  Profile profile = known.profile.value_or(Profile{discovery.hardware});
  profile.node = std::move(known.node);
  return profile;
}

void save_profile(const Profile& profile, const fs::path& path) {
  std::error_code ignored;
  // A rename would replace a device such as /dev/null, not write to it.
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    throw BadNode(fmt::format("cannot save the profile as {:?}: it is not a regular file", path.string()));
  }
  // Random, because several nodes may save to one shared folder at once.
  const fs::path draft = fmt::format("{}.{:08x}.part", path.string(), std::random_device()());
  try {
    if (path.has_parent_path()) fs::create_directories(path.parent_path());
    write_new_file(draft, format_profile(profile));
    fs::rename(draft, path);
  } catch (const std::system_error& error) {
    fs::remove(draft, ignored);
    throw BadNode(fmt::format("cannot save the profile as {:?}: {}", path.string(), error.code().message()));
  }
}

}  // namespace plait
