// hold_gpu COMMAND...: runs the command while this process has a context on device 1.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "paths/gpu/driver.hpp"

int main(int /*argc*/, char** argv) {
  const auto context = plait::gpu::load_driver()->open_context(1);
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, argv[1], nullptr, nullptr, argv + 1, environ) != 0) return 1;
  return waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}
