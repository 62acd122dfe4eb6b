#include "mpi_hooks/node/offers.hpp"

#include <algorithm>
#include <numeric>

#include "mpi_hooks/node/failure.hpp"

namespace plait::mpi {
namespace {

using enum Offer::State;

constexpr std::size_t kCopyStep = 16 << 20;  // between looks for a receiver that has turned up

bool awaits_sender(Offer::State state) { return state == open || state == refused; }

bool hand_over(Offer& offer, Offer::State next) {
  for (Offer::State state = offer.state; awaits_sender(state);) {
    if (offer.state.compare_exchange_weak(state, next)) return true;
  }
  return false;
}

}  // namespace

Offers::Offers(plait_runtime* runtime, const Board& board, std::size_t limit)
    : runtime_(runtime), board_(board), room_(limit), free_(kOffersOfARank) {
  std::iota(free_.rbegin(), free_.rend(), 0);
}

int Offers::make(void* address, std::size_t length, const char*& obstacle) {
  const std::scoped_lock lock(mutex_);
  if (free_.empty() || length > room_) {
    obstacle = free_.empty() ? "this rank has 1024 large messages in flight"
                             : "the messages in flight would pass PLAIT_MPI_ASIDE_LIMIT";
    return kNoOffer;
  }
  const int index = free_.back();
  Offer& offer = board_.my_offer(index);
  plait_region* region = nullptr;
  const bool registered = plait_register(runtime_, address, length, &region) == PLAIT_OK;
  Entry entry{.region{registered ? region : nullptr}};
  if (!registered || plait_pack_key(region, address, length, &offer.key) != PLAIT_OK) {
    obstacle = plait_last_error();
    return kNoOffer;
  }
  offer.address = reinterpret_cast<std::uint64_t>(address);
  offer.length = length;
  offer.state = open;
  entries_.emplace(index, std::move(entry));
  free_.pop_back();
  room_ -= length;
  ++live_;
  ++lent_;
  return index;
}

std::string Offers::failure(int index) {
  const std::scoped_lock lock(mutex_);
  return entries_.at(index).failure;
}

void Offers::copy_aside(Offer& offer, Entry& entry) {
  if (!awaits_sender(offer.state)) return;
  try {
    Segment copy = Segment::create(offer.length);
    for (std::size_t done = 0; done < offer.length; done += kCopyStep) {
      if (!awaits_sender(offer.state)) return;
      check(plait_copy(runtime_, copy.data() + done, reinterpret_cast<void*>(offer.address + done),
                       std::min<std::size_t>(kCopyStep, offer.length - done)));
    }
    offer.segment = copy.id();
    if (hand_over(offer, aside)) entry.copy = std::move(copy);
  } catch (const std::runtime_error& error) {
    entry.failure = std::string("cannot set a message aside for its receiver: ") + error.what();
    hand_over(offer, failed);
  }
}

void Offers::set_aside(int index) {
  const std::scoped_lock lock(mutex_);
  copy_aside(board_.my_offer(index), entries_.at(index));
}

void Offers::withdraw(int index) {
  hand_over(board_.my_offer(index), failed);
  release(index);
}

void Offers::release(int index) {
  const std::scoped_lock lock(mutex_);
  entries_.at(index).region.reset();
  --lent_;
  free_if_taken(index);
}

void Offers::free_if_taken(int index) {
  if (state(index) != taken) return;
  room_ += board_.my_offer(index).length;
  entries_.erase(index);
  free_.push_back(index);
  --live_;
}

void Offers::tend() {
  const std::scoped_lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    auto& [index, entry] = *next++;
    if (state(index) == refused) copy_aside(board_.my_offer(index), entry);
    if (entry.region == nullptr) free_if_taken(index);
  }
}

}  // namespace plait::mpi
