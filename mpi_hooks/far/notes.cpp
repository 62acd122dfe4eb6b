#include "mpi_hooks/far/notes.hpp"

#include "mpi_hooks/errors.hpp"

namespace plait::mpi {

Notes::Notes(MPI_Comm comm) : comm_(comm) { post(); }

void Notes::post() {
  check(REAL(Irecv)(&incoming_, sizeof incoming_, MPI_BYTE, MPI_ANY_SOURCE, 0, comm_, &request_));
}

// No MPI makes so short a message wait for its receiver.
void Notes::send(const Note& note) {
  check(REAL(Send)(&note, sizeof note, MPI_BYTE, note.rank, 0, comm_));
  ++sent_less_received_;
}

std::optional<Note> Notes::receive() {
  int arrived = 0;
  MPI_Status status{};
  check(REAL(Test)(&request_, &arrived, &status));
  if (arrived == 0) return std::nullopt;
  Note note = incoming_;
  note.rank = status.MPI_SOURCE;
  --sent_less_received_;
  post();
  return note;
}

void Notes::close() {
  for (std::int64_t on_their_way = 1; on_their_way != 0;) {
    while (receive()) {
    }
    check(PMPI_Allreduce(&sent_less_received_, &on_their_way, 1, MPI_INT64_T, MPI_SUM, comm_));
  }
  check(REAL(Cancel)(&request_));
  check(REAL(Wait)(&request_, MPI_STATUS_IGNORE));
  check(REAL(Comm_free)(&comm_));
}

}  // namespace plait::mpi
