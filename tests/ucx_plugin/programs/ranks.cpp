#include "tests/ucx_plugin/programs/ranks.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>

namespace plait::test {
namespace {

constexpr unsigned kSecondsUntilHung = 100;
using Sockets = std::vector<std::array<int, 2>>;

bool readable(int socket, const timespec* patience) {
  pollfd file{.fd = socket, .events = POLLIN};
  return ppoll(&file, 1, patience, nullptr) > 0;
}

Rank keep_own_ends(int index, const Sockets& sockets) {
  Rank rank{index};
  for (int peer = 1; const auto& ends : sockets) {
    index == 0 ? (void)rank.channels.emplace_back(ends[0]) : (void)close(ends[0]);
    index == peer++ ? (void)rank.channels.emplace_back(ends[1]) : (void)close(ends[1]);
  }
  return rank;
}

int run_rank(const Rank& rank, const std::function<void(const Rank&)>& body) try {
  alarm(kSecondsUntilHung);
  body(rank);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "rank %d: %s\n", rank.index, error.what());
  return 1;
}

}  // namespace

void Channel::send(std::string_view message) const {
  iovec bytes{const_cast<char*>(message.data()), message.size()};
  const msghdr header{.msg_iov = &bytes, .msg_iovlen = 1};
  if (sendmsg(socket_, &header, MSG_NOSIGNAL) < 0) throw std::runtime_error("the other rank has ended");
}

bool Channel::has_message() const {
  const timespec none{};
  return readable(socket_, &none);
}

std::string Channel::receive() const {
  while (!readable(socket_, nullptr)) continue;
  std::string message(1 << 16, '\0');
  const ssize_t length = recv(socket_, message.data(), message.size(), 0);
  if (length <= 0) throw std::runtime_error("the other rank has ended");
  return message.substr(0, length);
}

int run_ranks(int count, const std::function<void(const Rank&)>& body) {
  Sockets sockets(count - 1);
  for (auto& ends : sockets) socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data());
  for (int index = 0; index < count; ++index) {
    if (fork() == 0) return run_rank(keep_own_ends(index, sockets), body);
  }
  keep_own_ends(count, sockets);

  int result = 0;
  for (int status = 0; wait(&status) > 0;) {
    if (status == 0 || WTERMSIG(status) == SIGKILL) continue;
    if (WIFSIGNALED(status)) std::fprintf(stderr, "a rank ended by signal %d\n", WTERMSIG(status));
    result = 1;
  }
  return result;
}

void die() {
  while (true) raise(SIGKILL);
}

}  // namespace plait::test
