#pragma once

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <optional>

#include "paths/descriptor.hpp"
#include "tests/support/command.hpp"

namespace plait::test {

// Two hosts on this machine, each with namespaces, a name and a boot id of its own. A fast link `office`
// joins them, and shaped ones, `rail0` and on. All of it ends with this process.
class Hosts {
 public:
  // Why this machine does not allow them, if it does not.
  static std::optional<std::string> obstacle();

  // In megabytes a second.
  explicit Hosts(const std::vector<double>& rails);
  ~Hosts();
  Hosts(const Hosts&) = delete;
  Hosts& operator=(const Hosts&) = delete;

  // With commas between.
  std::string rail_names() const;
  // For a process with one thread.
  void enter(int host) const;
  // The words that run a command there, on a virtual node of the host's own.
  Words on(int host, const Words& command) const;
  // The start of a command for host 0 that launches that many ranks on each.
  Words mpirun(int ranks_each) const;

 private:
  void add_link(const std::string& name, int subnet, std::optional<double> megabytes) const;

  ScratchFolder folder_;
  std::size_t rails_;
  std::array<pid_t, 2> holders_{};
  std::string agent_;
};

// Plugs or pulls a cable of the host that the process is in.
inline void set_link(const std::string& name, bool up) {
  const Descriptor handle(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
  ifreq request{};
  std::snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name.c_str());
  checked(ioctl(handle.get(), SIOCGIFFLAGS, &request), "SIOCGIFFLAGS");
  request.ifr_flags = static_cast<short>(up ? request.ifr_flags | IFF_UP : request.ifr_flags & ~IFF_UP);
  checked(ioctl(handle.get(), SIOCSIFFLAGS, &request), "SIOCSIFFLAGS");
}

}  // namespace plait::test
