#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <functional>
#include <map>
#include <string>

#include "tests/virtual_node/support.hpp"

namespace plait::test {

// One process of a job. Every rank must make the same calls of it, in the same order.
class Rank {
 public:
  struct Board {
    std::atomic<std::uint64_t> arrivals;
    std::array<std::byte, 1024> letter;
  };

  Rank(int own_index, int ranks, Board& board) : index(own_index), count(ranks), board_(board) {}

  const int index;
  const int count;
  // Called again and again while this rank waits for the others.
  std::function<void()> while_waiting;

  void barrier();

  template <typename Value>
  Value broadcast(int root, Value value) {
    static_assert(sizeof value <= sizeof board_.letter);
    if (index == root) std::memcpy(board_.letter.data(), &value, sizeof value);
    barrier();
    std::memcpy(&value, board_.letter.data(), sizeof value);
    barrier();
    return value;
  }

 private:
  Board& board_;
  std::uint64_t barriers_ = 0;
};

// Forked processes on a virtual node of their own.
struct Job {
  std::string node = "a100x4";
  int ranks = 2;
  Words variables{};                    // NAME=VALUE
  std::map<int, Words> variables_of{};  // for single ranks
  std::map<int, int> statuses{};        // of the ranks that are not to end with 0

  // No rank has touched the driver when `body` begins.
  void run(const std::function<void(Rank&)>& body) const;
};

}  // namespace plait::test
