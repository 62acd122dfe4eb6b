#include "tests/support/hosts.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

namespace plait::test {
namespace {

constexpr const char* kBootId = "/proc/sys/kernel/random/boot_id";

void must(const Words& command) {
  const char* path = std::getenv("PATH");
  const Outcome outcome = run(command, {fmt::format("PATH={}:/usr/sbin:/sbin", path != nullptr ? path : "")});
  if (outcome.status != 0)
    throw std::runtime_error(fmt::format("{}: {}", fmt::join(command, " "), outcome.err));
}

// UCX tells machines apart by their boot ids, and finds NICs in /sys.
bool become_host(const std::string& name, const std::string& boot_id) {
  return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
         unshare(CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC) == 0 &&
         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("sysfs", "/sys", "sysfs", 0, nullptr) == 0 &&
         mount(boot_id.c_str(), kBootId, nullptr, MS_BIND, nullptr) == 0 &&
         sethostname(name.c_str(), name.size()) == 0;
}

// A process that stays in the host until it is killed.
pid_t hold_host(const std::string& name, const std::string& boot_id) {
  const pid_t pid = checked(fork(), "fork");
  if (pid == 0) {
    if (!become_host(name, boot_id)) _exit(1);
    raise(SIGSTOP);
    while (true) pause();
  }
  int status = 0;
  waitpid(pid, &status, WUNTRACED);
  if (!WIFSTOPPED(status)) throw std::runtime_error("this user may not make namespaces");
  kill(pid, SIGCONT);  // a stopped process would be hung up on when its shell ends
  return pid;
}

std::string node_id(pid_t holder) { return fmt::format("VIRTUAL_NODE_ID=host-{}", holder); }

}  // namespace

std::optional<std::string> Hosts::obstacle() try {
  const Hosts trial({1});
  return std::nullopt;
} catch (const std::exception& error) {
  return fmt::format("needs network namespaces, ip, tc and nsenter: {}", error.what());
}

Hosts::Hosts(const std::vector<double>& rails) : rails_(rails.size()) {
  for (const int host : {0, 1}) {
    const std::string name = fmt::format("host{}", host);
    holders_[host] =
        hold_host(name, folder_.write(name, fmt::format("{:08}-0000-4000-8000-000000000000\n", host + 1)));
    must(on(host, {"ip", "link", "set", "lo", "up"}));
  }
  add_link("office", 100, std::nullopt);
  for (int rail = 0; rail < std::ssize(rails); ++rail)
    add_link(fmt::format("rail{}", rail), rail, rails[rail]);
  // The kernel takes up to a second to say that a link runs, and libfabric lists none before that.
  for (const int host : {0, 1})
    must(on(host, {"timeout", "20", "sh", "-c",
                   "while grep -qv up /sys/class/net/[or]*/operstate; do sleep 0.05; done"}));
  // As ssh is called: with a host, and words for its shell.
  agent_ = folder_.write("agent",
                         fmt::format("#!/bin/sh\nshift\nexec {} sh -c \"$*\"\n", fmt::join(on(1, {}), " ")));
  permissions(agent_, std::filesystem::perms::owner_all);
}

Hosts::~Hosts() {
  for (const pid_t holder : holders_) {
    kill(holder, SIGKILL);
    waitpid(holder, nullptr, 0);
  }
}

void Hosts::add_link(const std::string& name, int subnet, std::optional<double> megabytes) const {
  must(on(0, {"ip", "link", "add", name, "mtu", "9000", "type", "veth", "peer", "name", name, "mtu", "9000",
              "netns", std::to_string(holders_[1])}));
  for (const int host : {0, 1}) {
    must(on(host, {"ip", "address", "add", fmt::format("10.77.{}.{}/24", subnet, host + 1), "dev", name}));
    must(on(host, {"ip", "link", "set", name, "up"}));
    if (!megabytes) continue;
    must(on(host, {"tc", "qdisc", "add", "dev", name, "root", "tbf", "rate",
                   fmt::format("{:.0f}bps", *megabytes * 1e6), "burst", "128k", "limit", "16m"}));
  }
}

std::string Hosts::rail_names() const {
  Words names;
  for (std::size_t rail = 0; rail < rails_; ++rail) names.push_back(fmt::format("rail{}", rail));
  return fmt::to_string(fmt::join(names, ","));
}

void Hosts::enter(int host) const {
  const Descriptor folder(open(".", O_RDONLY | O_CLOEXEC));
  checked(unshare(CLONE_FS), "unshare");  // from ThreadSanitizer's thread, or setns refuses
  for (const char* kind : {"net", "uts", "ipc", "mnt"}) {
    const Descriptor space(
        open(fmt::format("/proc/{}/ns/{}", holders_[host], kind).c_str(), O_RDONLY | O_CLOEXEC));
    checked(setns(space.get(), 0), "setns");
  }
  checked(fchdir(folder.get()), "fchdir");
  setenv("VIRTUAL_NODE_ID", fmt::format("host-{}", holders_[host]).c_str(), 1);
}

Words Hosts::on(int host, const Words& command) const {
  Words words{"nsenter", "--target", std::to_string(holders_[host]), "--net", "--uts", "--ipc", "--mount",
              "--wd",    "env",      node_id(holders_[host])};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

Words Hosts::mpirun(int ranks_each) const {
  return {"mpirun",
          "--prtemca",
          "plm_ssh_agent",
          agent_,
          "--prtemca",
          "prte_if_include",
          "office",
          "--timeout",
          "900",
          "--host",
          fmt::format("10.77.100.1:{0},10.77.100.2:{0}", ranks_each),
          "--map-by",
          "slot:oversubscribe",
          "-n",
          std::to_string(2 * ranks_each)};
}

}  // namespace plait::test
