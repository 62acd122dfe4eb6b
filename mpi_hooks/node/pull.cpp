#include "mpi_hooks/node/pull.hpp"

#include "mpi_hooks/node/failure.hpp"

namespace plait::mpi {

PullQueue::PullQueue(plait_runtime* runtime) : runtime_(runtime) {
  plait_queue* queue = nullptr;
  check(plait_queue_create(runtime, &queue));
  queue_.reset(queue);
}

void PullQueue::progress() {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) plait_progress(queue_.get());
}

Pull::Pull(PullQueue& queue, Channel* channel, Offer& offer, void* to, std::size_t length)
    : queue_(queue), channel_(channel), offer_(offer), to_(to), length_(length) {
  auto expected = Offer::State::open;
  if (!offer.state.compare_exchange_strong(expected, Offer::State::pulling)) return;
  stage_ = Stage::getting;
  if (const plait_status status = length == 0 ? PLAIT_OK : get(); status != PLAIT_IN_PROGRESS)
    on_result(status);
}

plait_status Pull::get() {
  plait_remote* remote = nullptr;
  if (const plait_status status = plait_remote_open(queue_.runtime_, &offer_.key, &remote); status < 0)
    return status;
  if (channel_ != nullptr) channel_->worthwhile_from = plait_remote_worthwhile_from(remote);
  const plait_callback done = [](void* argument, plait_status status) {
    auto& pull = *static_cast<Pull*>(argument);
    --pull.queue_.in_flight_;
    pull.on_result(status);
  };
  const std::scoped_lock lock(queue_.mutex_);
  const plait_status status =
      plait_get(queue_.queue_.get(), to_, remote, offer_.address, length_, done, this);
  if (status == PLAIT_IN_PROGRESS) ++queue_.in_flight_;
  plait_remote_close(remote);
  return status;
}

// It may run on the caretaker's thread, so the store to stage_ comes last: this object may go at once.
void Pull::on_result(plait_status status) {
  if (status < 0) {
    std::string reason = plait_last_error();
    const bool final = channel_ == nullptr || status == PLAIT_ERROR_PEER_LOST || status == PLAIT_ERROR_STRICT;
    if (!final && plait_fall_back(queue_.runtime_, reason.c_str()) == PLAIT_OK) {
      channel_->cannot_pull = true;
      offer_.state = Offer::State::refused;
      stage_ = Stage::awaiting_copy;
      return;
    }
    failure_ = std::move(reason);
  }
  end();
}

void Pull::end() {
  offer_.state = Offer::State::taken;
  stage_ = Stage::ended;
}

void Pull::take_copy() {
  try {
    const Segment copy = Segment::attach(offer_.segment, offer_.length);
    if (length_ > 0) check(plait_copy(queue_.runtime_, to_, copy.data(), length_));
  } catch (const std::runtime_error& error) {
    failure_ = error.what();
  }
  end();
}

bool Pull::has_ended() {
  if (stage_ == Stage::awaiting_copy) {
    const Offer::State state = offer_.state;
    if (state == Offer::State::aside) take_copy();
    if (state == Offer::State::failed) {
      failure_ = "the sender could not hand over its message";
      stage_ = Stage::ended;  // the state stays, for the sender to see too
    }
  }
  return stage_ == Stage::ended;
}

}  // namespace plait::mpi
