#pragma once

#include "mpi_hooks/node/caretaker.hpp"
#include "mpi_hooks/node/notices.hpp"

namespace plait::mpi {

// All that passes between a rank and its peers outside MPI.
struct Rendezvous {
  Rendezvous(plait_runtime* runtime, Board shared, std::size_t aside_limit)
      : board(std::move(shared)), offers(runtime, board, aside_limit), pulls(runtime) {}

  bool is_moving_bytes() const { return offers.any_lent() || !pulls.is_idle(); }

  Board board;
  Notices notices{board};
  Offers offers;
  PullQueue pulls;
  Caretaker caretaker{offers, pulls};
};

}  // namespace plait::mpi
