#pragma once

#include <chrono>
#include <map>

#include "mpi_hooks/far/notes.hpp"
#include "mpi_hooks/node/board.hpp"
#include "mpi_hooks/staging.hpp"

namespace plait::mpi {

// The GPU buffers that this rank has offered to other nodes. Their receivers cannot be told of a copy that is
// set aside, so the runtime serves it under the key that they have.
class Loans {
 public:
  Loans(plait_runtime* runtime, std::size_t limit) : runtime_(runtime), room_(limit) {}

  // Returns kNoOffer, and says why in `obstacle`, if the bytes must go another way.
  int make(void* address, std::size_t length, const char*& obstacle);
  // With its key and range.
  const Note& note_of(int offer) const { return loans_.at(offer).note; }
  Offer::State state(int offer);
  const std::string& failure(int offer) const { return loans_.at(offer).failure; }
  void set_aside(int offer);
  void note_taken(int offer);
  void release(int offer);

  bool any_lent() const { return lent_ > 0; }
  bool is_idle() const { return loans_.empty(); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Deregister {
    void operator()(plait_region* region) const { plait_deregister(region); }
  };
  struct Loan {
    Note note;
    Scratch copy{};
    std::unique_ptr<plait_region, Deregister> region{};
    Offer::State state = Offer::State::open;
    bool released = false;
    std::uint64_t served = 0;
    Clock::time_point served_at{};
    std::string failure{};
  };

  void free_if_over(int offer);

  plait_runtime* runtime_;
  std::size_t room_;
  std::map<int, Loan> loans_;
  int last_ = 0;
  int lent_ = 0;
};

}  // namespace plait::mpi
