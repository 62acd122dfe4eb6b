// Collectives whose blocks may differ in size from rank to rank. Both ends of a block know its size, so they
// agree without a vote to take a large one out of MPI's call, whatever memory it lies in.
#pragma once

#include "mpi_hooks/collectives/exchange.hpp"
#include "mpi_hooks/collectives/side.hpp"

namespace plait::mpi {

// What is left of a side for MPI's call.
template <typename Width>
struct Rest {
  void* base;
  std::vector<Width> counts;
  Width count = 0;  // for a call that takes one for all blocks
};

// `is_taken(edge, bytes)` must say the same at both ends. `real(out, in)` makes MPI's call on the two rests.
template <typename Width, typename Out, typename In, typename IsTaken, typename Real>
int run_by_edges(Hook& hook, const Communicator& comm, const Side<Width, Out>& out, const Edges& out_edges,
                 const Side<Width, In>& in, const Edges& in_edges, IsTaken is_taken, Real real) {
  Exchange exchange(hook, comm);
  const auto divide = [&](const auto& side, const Edges& edges, auto take, Rest<Width>& rest) {
    rest.counts.resize(std::max<std::size_t>(edges.size(), 1));
    // Even with no edges, since Open MPI refuses a call whose two counts disagree.
    if (!side.counts.varies() && !is_taken({0, MPI_PROC_NULL}, side.bytes(0, hook)))
      rest.count = side.counts[0];
    std::vector<Buffer> left;
    for (const Edge& edge : edges) {
      const std::size_t bytes = edge.rank == MPI_PROC_NULL ? 0 : side.bytes(edge.block, hook);
      if (bytes > 0 && is_taken(edge, bytes)) {
        (exchange.*take)(side.buffer(edge.block, hook), edge.rank);
        continue;
      }
      rest.counts[edge.block] = side.counts[edge.block];
      if (bytes > 0) left.push_back(side.buffer(edge.block, hook));
    }
    MirroredBlocks blocks(hook.staging, std::move(left));
    rest.base = blocks.stand_in(side.base);
    return blocks;
  };
  Rest<Width> out_rest{};
  Rest<Width> in_rest{};
  const MirroredBlocks sent = divide(out, out_edges, &Exchange::send, out_rest);
  const MirroredBlocks received = divide(in, in_edges, &Exchange::receive, in_rest);

  // MPI's part comes first: a rank inside it would keep its large blocks' senders waiting.
  (out.base == MPI_IN_PLACE ? received : sent).load();
  check(hook.unlocked([&] { return real(out_rest, in_rest); }));
  received.store();
  exchange.run();
  return MPI_SUCCESS;
}

}  // namespace plait::mpi
