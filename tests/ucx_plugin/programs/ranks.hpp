// Processes with no MPI between them, so that one can be killed and any UCX can be under them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace plait::test {

// Messages between two of the processes.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  void send(std::string_view message) const;
  bool has_message() const;
  // Sleeps until there is one. Throws if the other process has ended.
  std::string receive() const;

 private:
  int socket_;
};

// Rank 0 has a channel to each of the others, and they have one, to it.
struct Rank {
  int index;
  std::vector<Channel> channels;
};

// Forks the ranks, and returns in each of them and in the parent with an exit status. The parent's is 0 if
// every rank ended well, or by `die`.
int run_ranks(int count, const std::function<void(const Rank&)>& body);

[[noreturn]] void die();

}  // namespace plait::test
