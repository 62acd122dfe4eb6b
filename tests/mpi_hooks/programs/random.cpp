// usage: random host|gpu FIRST_SEED ROUNDS FOLDER
#include "tests/mpi_hooks/programs/random.hpp"

#include <array>
#include <fstream>
#include <string_view>

namespace plait::test {

int Dice::length() {
  constexpr std::array kBounds{1, 1, 4, 200, 2'000, 2'000, 9'000, 9'000, 40'000};
  return one_in(60) ? 500'000 + below(100'000) : below(kBounds.at(below(kBounds.size())));
}

Payload::Payload(Dice& dice, bool may_use_gpu, int ints, int blocks) : count(ints) {
  const int shape = ints < 2 ? 0 : dice.below(8);
  const int half = ints / 2;
  if (shape == 5) MPI_Type_contiguous(ints, MPI_INT, &type);
  if (shape == 6 || shape == 7) {
    // The halves are swapped, with a gap between them or with none.
    const std::array lengths{half, ints - half};
    const std::array places{ints - half + (shape == 6 ? 3 : 0), 0};
    MPI_Type_indexed(2, lengths.data(), places.data(), MPI_INT, &type);
  }
  if (shape == 4 && ints < 200) MPI_Type_vector(ints, 1, 2, MPI_INT, &type);
  if (type != MPI_INT) {
    MPI_Type_commit(&type);
    count = 1;
  }
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lower, &extent);
  const Place place = !dice.one_in(4) && may_use_gpu ? Place::gpu : Place::host;
  memory_ = std::make_unique<Memory>(place, pattern(extent * count * blocks + 2L * kGuard, dice.seed()));
}

Payload::~Payload() { free_type(); }

void Payload::free_type() {
  if (type != MPI_INT && type != MPI_DATATYPE_NULL) MPI_Type_free(&type);
}

std::string Payload::digest() const {
  const Bytes bytes = memory_->read();
  return std::to_string(
      std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

void Round::note(const std::string& what, const MPI_Status& status, int error, const Payload& payload) const {
  // MPI does not say what a truncated receive leaves in its buffer.
  if (error != MPI_SUCCESS) return note(what + ": error class " + std::to_string(class_of(error)));
  note(what + ": from " + std::to_string(status.MPI_SOURCE) + " tag " + std::to_string(status.MPI_TAG) +
       " bytes " + std::to_string(length_in(status)) + " digest " + payload.digest());
}

namespace {

MPI_Comm make_intercommunicator() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_in() % 2, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank_in() % 2, 9, &made);
  MPI_Comm_free(&half);
  return made;
}

MPI_Comm make_communicator(int kind) {
  MPI_Comm made = MPI_COMM_WORLD;
  if (kind == 1) MPI_Comm_dup(MPI_COMM_WORLD, &made);
  if (kind == 2) MPI_Comm_split(MPI_COMM_WORLD, 0, -rank_in(), &made);
  if (kind == 3) MPI_Comm_split(MPI_COMM_WORLD, rank_in() / 2, 0, &made);
  if (kind == 4) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(MPI_COMM_WORLD, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  if (kind == 5) {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Comm_create_group(MPI_COMM_WORLD, all, 5, &made);
    MPI_Group_free(&all);
  }
  if (kind == 6) {
    MPI_Comm inter = make_intercommunicator();
    MPI_Intercomm_merge(inter, rank_in() % 2, &made);
    MPI_Comm_free(&inter);
  }
  return kind == 7 ? make_intercommunicator() : made;
}

void play(std::uint64_t seed, bool may_use_gpu, std::string& transcript) {
  Round round{Dice(seed), Dice(seed * 64 + rank_in()), MPI_COMM_NULL, may_use_gpu, transcript};
  constexpr std::array kPlays{play_messages, play_messages,   play_messages,
                              play_ring,     play_collective, play_neighbours};
  const auto chosen = kPlays.at(round.shared.below(kPlays.size()));
  round.note("seed " + std::to_string(seed));
  round.comm = make_communicator(round.shared.below(chosen == play_messages ? 8 : 7));
  MPI_Comm_set_errhandler(round.comm, MPI_ERRORS_RETURN);
  chosen(round);
  if (round.comm != MPI_COMM_WORLD) MPI_Comm_free(&round.comm);
}

}  // namespace
}  // namespace plait::test

int main(int argc, char** argv) {
  using namespace plait::test;
  MPI_Init(&argc, &argv);
  require(argc == 5);
  use_gpu();
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  std::ofstream file(std::string(argv[4]) + "/" + std::to_string(rank_in()));
  for (int round = 0; round < std::stoi(argv[3]); ++round) {
    std::string transcript;
    play(std::stoi(argv[2]) + round, std::string_view(argv[1]) == "gpu", transcript);
    file << transcript << std::flush;
  }
  return MPI_Finalize();
}
