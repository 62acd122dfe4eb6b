#pragma once

#include <mutex>
#include <string>

#include "mpi_hooks/node/board.hpp"

namespace plait::mpi {

// The runtime's queue, which the program's threads and the caretaker share.
class PullQueue {
 public:
  explicit PullQueue(plait_runtime* runtime);

  void progress();
  bool is_idle() const { return in_flight_ == 0; }

 private:
  friend class Pull;
  struct Destroy {
    void operator()(plait_queue* queue) const { plait_queue_destroy(queue); }
  };

  plait_runtime* runtime_;
  std::mutex mutex_;
  std::unique_ptr<plait_queue, Destroy> queue_;
  std::atomic<int> in_flight_ = 0;
};

// The receiver's side of one offer. It calls no MPI, and must live until it has ended.
class Pull {
 public:
  // Starts to move the offer's first `length` bytes. With no channel the sender cannot be asked for a copy.
  Pull(PullQueue& queue, Channel* channel, Offer& offer, void* to, std::size_t length);
  Pull(const Pull&) = delete;
  Pull& operator=(const Pull&) = delete;

  bool has_ended();
  // Empty if the bytes have landed.
  const std::string& failure() const { return failure_; }

 private:
  enum class Stage { getting, awaiting_copy, ended };

  plait_status get();
  void on_result(plait_status status);
  void take_copy();
  void end();

  PullQueue& queue_;
  Channel* channel_;
  Offer& offer_;
  void* to_;
  std::size_t length_;
  std::atomic<Stage> stage_ = Stage::awaiting_copy;
  std::string failure_;
};

}  // namespace plait::mpi
