#include "tools/virtual_node/core/segment.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace plait::vnode {
namespace {

constexpr const char* kFolder = "/dev/shm";

// The bytes that are locked.
constexpr off_t kDoor = 0;          // by one process, while it attaches, detaches or sweeps
constexpr off_t kMembers = 1;       // by all that are attached
constexpr off_t kFirstProcess = 2;  // one each, until death

std::string name_prefix() { return fmt::format("virtual-node-{}-", geteuid()); }

bool lock(const File& file, off_t byte, short type, int command = F_OFD_SETLK) {
  const flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  int result = 0;
  do {
    result = fcntl(file.get(), command, &range);
  } while (result != 0 && errno == EINTR);
  return result == 0;
}

bool locked_by_another(const File& file, off_t byte) {
  flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

struct stat status_of(const File& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status;
}

File open_file(const std::string& path, int flags = 0) {
  return File(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, S_IRUSR | S_IWUSR));
}

// The caller holds the door.
void remove_if_deserted(const File& file, const std::string& path) {
  if (status_of(file).st_nlink > 0 && !locked_by_another(file, kMembers)) unlink(path.c_str());
}

// Removes what killed processes left.
void sweep() {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder, ignored)) {
    if (!entry.path().filename().string().starts_with(name_prefix())) continue;
    const File file = open_file(entry.path());
    if (file && lock(file, kDoor, F_WRLCK)) remove_if_deserted(file, entry.path());
  }
}

// Returns with the door held, and with a file that is either empty or in use.
File enter(const std::string& path) {
  while (true) {
    File file = open_file(path, O_CREAT);
    if (!file || !lock(file, kDoor, F_WRLCK, F_OFD_SETLKW)) {
      throw std::system_error(errno, std::generic_category(), path);
    }
    if (status_of(file).st_uid != geteuid()) throw std::runtime_error(path + " belongs to another user");
    if (status_of(file).st_size > 0) remove_if_deserted(file, path);
    if (status_of(file).st_nlink > 0) return file;
  }
}

}  // namespace

Segment::Segment(const std::string& key, std::size_t size, const std::function<void(void*)>& initialize)
    : path_(fmt::format("{}/{}{:016x}", kFolder, name_prefix(),
                        std::hash<std::string>{}(fmt::format("{}/{}", size, key)))) {
  sweep();
  locks_ = enter(path_);
  const bool first = status_of(locks_).st_size == 0;
  if (const int error = first ? posix_fallocate(locks_.get(), 0, static_cast<off_t>(size)) : 0) {
    unlink(path_.c_str());
    throw std::system_error(error, std::generic_category(), path_);
  }
  // Through a second opening, as a forked child's mapping would keep the locks of the first.
  memory_ = Mapping(open_file(path_), size);
  if (first) initialize(data());
  while (!lock(locks_, kFirstProcess + process_, F_WRLCK)) {
    if (++process_ == kMaxProcesses) {
      throw std::runtime_error(fmt::format("a virtual node holds at most {} processes", kMaxProcesses));
    }
  }
  lock(locks_, kMembers, F_RDLCK);
  lock(locks_, kDoor, F_UNLCK);
}

bool Segment::is_alive(int process) const {
  return process == process_ || locked_by_another(locks_, kFirstProcess + process);
}

void Segment::detach() {
  if (!lock(locks_, kDoor, F_WRLCK, F_OFD_SETLKW)) return;
  lock(locks_, kMembers, F_UNLCK);
  remove_if_deserted(locks_, path_);
  lock(locks_, kDoor, F_UNLCK);
}

}  // namespace plait::vnode
