#include "tools/virtual_node/core/thread_probe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>

namespace plait::vnode {
namespace {

ino_t own_pid_namespace() {
  struct stat status{};
  stat("/proc/self/ns/pid", &status);
  return status.st_ino;
}

// The fields that follow the thread's name, which may itself hold any character. Nothing here may allocate:
// LeakSanitizer yields while it holds the allocator's locks.
const char* read_stat(const ThreadId& id, std::array<char, 512>& buffer) {
  if (id.pid_namespace != own_pid_namespace()) return "";
  std::array<char, 64> path{};
  fmt::format_to(path.data(), "/proc/{}/task/{}/stat", id.process, id.thread);
  const File file(open(path.data(), O_RDONLY | O_CLOEXEC));
  if (!file || read(file.get(), buffer.data(), buffer.size() - 1) <= 0) return "";
  return buffer.data() + (std::string_view(buffer.data()).rfind(')') + 1);
}

}  // namespace

ThreadId this_thread_id() { return {own_pid_namespace(), getpid(), static_cast<pid_t>(syscall(SYS_gettid))}; }

ThreadStatus probe(const ThreadId& id) {
  std::array<char, 512> buffer{};
  char letter = 0;
  long user_ticks = 0;
  long system_ticks = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote them
  if (std::sscanf(read_stat(id, buffer), " %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld", &letter,
                  &user_ticks, &system_ticks) != 3)
    return {.cpu_time = wall_now()};

  using enum ThreadStatus::State;
  // 'D', a wait for the disk or for a page, counts as running: it depends on the machine's load.
  const bool halted = std::string_view("TtZX").find(letter) != std::string_view::npos;
  const auto awake = halted ? stopped : running;
  return {letter == 'S' ? asleep : awake, (user_ticks + system_ticks) * (kSecond / sysconf(_SC_CLK_TCK))};
}

}  // namespace plait::vnode
