#include "mpi_hooks/collectives/exchange.hpp"

#include "mpi_hooks/completion.hpp"
#include "mpi_hooks/send.hpp"

namespace plait::mpi {

// Only threads can be in two blocking collectives at once, and tags keep those apart.
int Exchange::tag() const {
  const auto tag_of = [&](const Communicator& comm) {
    return static_cast<int>((comm.id >> 1) % hook_.largest_tag);
  };
  const auto clashes = [&](const Communicator& other) {
    return other.id != 0 && other.id != comm_.id && tag_of(other) == tag_of(comm_);
  };
  if (hook_.threaded && hook_.comms.any_of(clashes)) {
    throw Failure(
        "two communicators drew one private tag; making one more communicator at start-up avoids it");
  }
  return tag_of(comm_);
}

void Exchange::copy_own(const Blocks& sends, const Blocks& receives) const {
  auto to = receives.ranks.begin();
  for (std::size_t from = 0; from < sends.ranks.size(); ++from) {
    if (sends.ranks[from] != comm_.rank) continue;
    to = std::find(to, receives.ranks.end(), comm_.rank);
    if (to == receives.ranks.end()) throw Failure("a rank's block for itself has no place of its size");
    hook_.staging.copy(sends.buffers[from], receives.buffers[to++ - receives.ranks.begin()]);
  }
}

void Exchange::run() {
  const Blocks sends = std::exchange(sends_, {});
  const Blocks receives = std::exchange(receives_, {});
  if (sends.ranks.empty() && receives.ranks.empty()) return;
  const std::shared_ptr<Communicator> world = hook_.comms[hook_.world];
  const int shared_tag = tag();

  std::vector<Owned<>> operations;
  const auto start_all = [&](const Blocks& blocks, auto make) {
    const std::vector<int> ranks = world_ranks(comm_.handle, blocks.ranks);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (blocks.ranks[i] != comm_.rank) operations.emplace_back(make(blocks.buffers[i], ranks[i]))->start();
    }
  };
  start_all(receives, [&](const Buffer& block, int rank) {
    return make_owned<Receive>(hook_, block, rank, shared_tag, world);
  });
  start_all(sends, [&](const Buffer& block, int rank) {
    return make_owned<Send>(hook_, Mode::standard, block, rank, shared_tag, world);
  });
  hook_.progress();
  copy_own(sends, receives);

  int error = MPI_SUCCESS;
  for (const Owned<>& operation : operations) {
    MPI_Status status{};
    const int result = wait(*operation, status);
    if (error == MPI_SUCCESS) error = result;
  }
  // Errors on the private communicator reach no handler.
  if (error != MPI_SUCCESS) throw Raised{raise(comm_.handle, error)};
}

MirroredBlocks::MirroredBlocks(const Staging& staging, std::vector<Buffer> blocks) : staging_(staging) {
  std::erase_if(blocks, [](const Buffer& block) { return block.bytes() == 0; });
  if (blocks.empty() || !staging.needs_mirror(blocks.front())) return;
  blocks_ = std::move(blocks);
  mirror_.emplace(blocks_);
}

void MirroredBlocks::load() const {
  if (!mirror_) return;
  for (const Buffer& block : blocks_) staging_.load(*mirror_, block);
}

void MirroredBlocks::store() const {
  if (!mirror_) return;
  for (const Buffer& block : blocks_) staging_.store(*mirror_, block, block.bytes());
}

}  // namespace plait::mpi
