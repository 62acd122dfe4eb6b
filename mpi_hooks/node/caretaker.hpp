#pragma once

#include <atomic>
#include <thread>

#include "mpi_hooks/node/offers.hpp"
#include "mpi_hooks/node/pull.hpp"

namespace plait::mpi {

// A thread that does what peers wait for while this rank computes, or sits in a call that is not hooked: it
// tells senders that their bytes have landed, and sets aside what a receiver could not pull. It never calls
// MPI. It starts with the first large message, and sleeps for good soon after the last.
class Caretaker {
 public:
  Caretaker(Offers& offers, PullQueue& pulls);
  ~Caretaker();
  Caretaker(const Caretaker&) = delete;
  Caretaker& operator=(const Caretaker&) = delete;

  // Comes after an offer has been made or a pull started.
  void alert();

 private:
  void run();
  bool has_work() const { return !offers_.is_idle() || !pulls_.is_idle(); }
  void sleep(const timespec* timeout) const;

  Offers& offers_;
  PullQueue& pulls_;
  int alarm_;
  std::atomic<bool> alerted_ = false;
  std::atomic<bool> parked_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace plait::mpi
