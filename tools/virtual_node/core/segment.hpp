#pragma once

#include <functional>
#include <string>

#include "tools/virtual_node/core/system.hpp"

namespace plait::vnode {

inline constexpr int kMaxProcesses = 256;

// The memory that a node's processes share: a file that the first makes and the last removes. Who is there is
// told by locks on the file, which the kernel drops however a process ends.
class Segment {
 public:
  // `initialize` runs in the first process, on zeroed memory, before any other can attach.
  Segment(const std::string& key, std::size_t size, const std::function<void(void*)>& initialize);

  void* data() const { return memory_.data(); }
  // This process's number, which no other living one has.
  int process() const { return process_; }
  bool is_alive(int process) const;
  // Removes the file if no other process needs it. The memory stays usable, for late destructors.
  void detach();
  // For a forked child, which must not keep its parent looking alive.
  void disown() { locks_ = File(); }

 private:
  std::string path_;
  File locks_;
  Mapping memory_;
  int process_ = 0;
};

}  // namespace plait::vnode
