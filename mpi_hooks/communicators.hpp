#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "mpi_hooks/real.hpp"

namespace plait::mpi {

// A peer is another process to which Plait may move bytes. One that shares this one's board goes by its place
// there, and any other by its rank in the world, counted from kFirstFarPeer.
inline constexpr int kNoPeer = -1;
inline constexpr int kFirstFarPeer = 1 << 20;

// A block of a collective's buffer, and the rank at its other end.
struct Edge {
  int block;
  int rank;
};
using Edges = std::vector<Edge>;

// Edges between the same two ranks pair up in this order.
struct Neighbours {
  Edges out;
  Edges in;
};

struct Communicator {
  struct Member {
    int rank;
    int peer;
  };

  Communicator() = default;
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  int near_peer_at(int other_rank) const;
  int peer_at(int other_rank) const {
    const int near = near_peer_at(other_rank);
    return near != kNoPeer || far_group == MPI_GROUP_NULL ? near : far_peer_at(other_rank);
  }
  int far_peer_at(int other_rank) const;
  // Whether a receive from `source`, which may be MPI_ANY_SOURCE, can match a peer's message.
  bool may_hear_peer(int source) const {
    return source == MPI_ANY_SOURCE ? !peers.empty() || far_group != MPI_GROUP_NULL
                                    : peer_at(source) != kNoPeer;
  }
  // The same on every rank.
  bool has_only_peers() const { return !inter && size > 1 && std::ssize(peers) == size - 1; }
  // False if the program's hints let MPI reorder messages, or assume their lengths.
  bool allows_markers();

  MPI_Comm handle = MPI_COMM_NULL;
  std::uint64_t id =
      0;  // the same on every rank; 0 if the hook did not see it made, and then it has no peers
  std::uint64_t children = 0;
  int rank = 0;
  int size = 0;  // of the group that messages go to
  bool inter = false;
  std::vector<Member> peers;  // on this node, by rank
  // The group that messages go to, if it has far peers. Translating all of it would take Open MPI the square
  // of its size.
  MPI_Group far_group = MPI_GROUP_NULL;
  mutable std::unordered_map<int, int> far_peers;
  std::optional<bool> markers_allowed;
  std::optional<Neighbours> neighbours;
  bool owned = false;  // freed with this object
};

// What the hook knows of the program's communicators. Each stays usable while an operation holds it.
class Communicators {
 public:
  // `board` holds the processes that share this one's board, in its order.
  Communicators(MPI_Group board, bool with_far_peers) : board_(board), with_far_peers_(with_far_peers) {}

  const std::shared_ptr<Communicator>& operator[](MPI_Comm comm) {
    return last_ != nullptr && (*last_)->handle == comm ? *last_ : look_up(comm);
  }

  // For a call that all of the parent's ranks make. They make such calls in one order, so they need not talk.
  std::uint64_t next_child_id(MPI_Comm parent);

  void add(MPI_Comm comm, std::uint64_t id) { add_like(comm, id, comm); }
  // For a duplicate that may not be used yet.
  void add_like(MPI_Comm comm, std::uint64_t id, MPI_Comm original);

  // True if the communicator is still in use. It is then freed later, and the caller must not free it.
  bool forget(MPI_Comm comm);
  void drop(MPI_Comm comm);

  template <typename Predicate>
  bool any_of(Predicate predicate) const {
    for (const auto& [handle, comm] : known_) {
      if (predicate(*comm)) return true;
    }
    return false;
  }

 private:
  const std::shared_ptr<Communicator>& look_up(MPI_Comm comm);

  MPI_Group board_;
  bool with_far_peers_;
  std::unordered_map<MPI_Comm, std::shared_ptr<Communicator>> known_;
  const std::shared_ptr<Communicator>* last_ = nullptr;
};

// Collective over a new communicator. Returns 0 if it reaches outside MPI_COMM_WORLD, where the hook may be
// missing.
std::uint64_t agree_on_id(MPI_Comm comm);

// In MPI_COMM_WORLD, for ranks of an intracommunicator.
std::vector<int> world_ranks(MPI_Comm comm, const std::vector<int>& ranks);

}  // namespace plait::mpi
