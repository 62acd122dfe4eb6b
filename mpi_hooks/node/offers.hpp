#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "mpi_hooks/node/board.hpp"

namespace plait::mpi {

// The GPU buffers that this rank has offered. Any thread may call, and none of it calls MPI.
//
// Every offer may have to be set aside in host memory, and MPI would hang if it could not be. So each counts
// against the limit from the start, and one that does not fit is not made.
class Offers {
 public:
  Offers(plait_runtime* runtime, const Board& board, std::size_t limit);

  // Returns kNoOffer, and says why in `obstacle`, if the bytes must go another way.
  int make(void* address, std::size_t length, const char*& obstacle);
  Offer::State state(int index) const { return board_.my_offer(index).state; }
  std::string failure(int index);

  // Copies the bytes to where the receiver can take them later, unless it starts to pull them first.
  void set_aside(int index);
  // For one whose marker could not be sent.
  void withdraw(int index);
  // The send has ended. A copy that was set aside stays until it is taken.
  void release(int index);

  // Does what receivers are waiting for, and frees what they have taken.
  void tend();
  bool is_idle() const { return live_ == 0; }
  // Whether a peer may be reading, or about to read, the program's memory.
  bool any_lent() const { return lent_ > 0; }

 private:
  struct Deregister {
    void operator()(plait_region* region) const { plait_deregister(region); }
  };
  struct Entry {
    std::unique_ptr<plait_region, Deregister> region;  // null once released
    std::optional<Segment> copy;
    std::string failure;
  };

  void copy_aside(Offer& offer, Entry& entry);
  void free_if_taken(int index);

  plait_runtime* runtime_;
  const Board& board_;
  std::mutex mutex_;
  std::size_t room_;
  std::vector<int> free_;
  std::map<int, Entry> entries_;
  std::atomic<int> live_ = 0;
  std::atomic<int> lent_ = 0;
};

}  // namespace plait::mpi
