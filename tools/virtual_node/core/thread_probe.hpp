#pragma once

#include <sys/types.h>

#include "tools/virtual_node/core/system.hpp"

namespace plait::vnode {

struct ThreadId {
  ino_t pid_namespace;
  pid_t process;
  pid_t thread;
};

struct ThreadStatus {
  enum class State { running, asleep, stopped };
  State state = State::running;
  Nanos cpu_time = 0;
};

ThreadId this_thread_id();

// What the kernel says of a thread. One that cannot be seen from here seems to have always been running.
ThreadStatus probe(const ThreadId& id);

}  // namespace plait::vnode
