#include "mpi_hooks/far/loans.hpp"

#include <climits>
#include <utility>

namespace plait::mpi {
namespace {

using namespace std::chrono_literals;
using enum Offer::State;

// Longer than it takes to bypass a rail.
constexpr auto kLongestPause = 250ms;

}  // namespace

int Loans::make(void* address, std::size_t length, const char*& obstacle) {
  if (length > room_) {
    obstacle = "the messages in flight would pass PLAIT_MPI_ASIDE_LIMIT";
    return kNoOffer;
  }
  Loan loan{{.address = reinterpret_cast<std::uint64_t>(address), .length = length}};
  plait_region* region = nullptr;
  if (plait_register(runtime_, address, length, &region) == PLAIT_OK) loan.region.reset(region);
  if (!loan.region || plait_pack_fabric_key(region, address, length, &loan.note.key) != PLAIT_OK) {
    obstacle = plait_last_error();
    return kNoOffer;
  }
  loan.note.offer = last_ = last_ % INT_MAX + 1;
  loans_.emplace(last_, std::move(loan));
  room_ -= length;
  ++lent_;
  return last_;
}

// A receiver that has all its bytes can say so only from a hooked call, so a pause counts as being late.
Offer::State Loans::state(int offer) {
  Loan& loan = loans_.at(offer);
  if (loan.state != open) return loan.state;
  const auto time = Clock::now();
  const std::uint64_t served = plait_region_bytes_served(loan.region.get());
  if (std::exchange(loan.served, served) != served) loan.served_at = time;
  return served > 0 && time - loan.served_at < kLongestPause ? pulling : open;
}

void Loans::set_aside(int offer) {
  Loan& loan = loans_.at(offer);
  if (loan.state != open) return;
  try {
    loan.copy = make_scratch(loan.note.length);
    check(
        plait_copy(runtime_, loan.copy.get(), reinterpret_cast<void*>(loan.note.address), loan.note.length));
    check(plait_region_move(loan.region.get(), loan.copy.get()));
    loan.state = aside;
  } catch (const std::runtime_error& error) {
    loan.failure = std::string("cannot set a message aside for its receiver: ") + error.what();
    loan.state = failed;
  }
}

void Loans::note_taken(int offer) {
  if (!loans_.contains(offer)) return;
  loans_.at(offer).state = taken;
  free_if_over(offer);
}

void Loans::release(int offer) {
  loans_.at(offer).released = true;
  --lent_;
  free_if_over(offer);
}

void Loans::free_if_over(int offer) {
  const Loan& loan = loans_.at(offer);
  if (!loan.released || loan.state == aside) return;
  room_ += loan.note.length;
  loans_.erase(offer);
}

}  // namespace plait::mpi
