#include "tools/virtual_node/core/thread_probe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <sstream>

namespace plait::vnode {
namespace {

ino_t own_pid_namespace() {
  struct stat status{};
  stat("/proc/self/ns/pid", &status);
  return status.st_ino;
}

// The fields that follow the thread's name, which may itself hold any character.
std::string read_stat(const ThreadId& id) {
  if (id.pid_namespace != own_pid_namespace()) return {};
  const File file(
      open(fmt::format("/proc/{}/task/{}/stat", id.process, id.thread).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 512> buffer{};
  if (!file || read(file.get(), buffer.data(), buffer.size() - 1) <= 0) return {};
  const std::string_view line = buffer.data();
  return std::string(line.substr(line.rfind(')') + 1));
}

}  // namespace

ThreadId this_thread_id() { return {own_pid_namespace(), getpid(), static_cast<pid_t>(syscall(SYS_gettid))}; }

ThreadStatus probe(const ThreadId& id) {
  constexpr int kFieldsBeforeTimes = 10;
  std::istringstream fields(read_stat(id));
  char letter = 0;
  std::string skipped;
  Nanos user_ticks = 0;
  Nanos system_ticks = 0;
  fields >> letter;
  for (int i = 0; i < kFieldsBeforeTimes; ++i) fields >> skipped;
  if (!(fields >> user_ticks >> system_ticks)) return {.cpu_time = wall_now()};

  using enum ThreadStatus::State;
  // 'D', a wait for the disk or for a page, counts as running: it depends on the machine's load.
  const bool halted = std::string_view("TtZX").find(letter) != std::string_view::npos;
  const auto awake = halted ? stopped : running;
  return {letter == 'S' ? asleep : awake, (user_ticks + system_ticks) * (kSecond / sysconf(_SC_CLK_TCK))};
}

}  // namespace plait::vnode
