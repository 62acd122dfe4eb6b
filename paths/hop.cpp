#include "paths/hop.hpp"

#include "paths/clock.hpp"

namespace plait {

void Hop::copy(gpu::Address to, gpu::Address from, std::size_t bytes, Ended ended, bool timed) {
  try {
    if (bytes > 0) stream_->copy(to, from, bytes);
  } catch (const gpu::Error& error) {
    last_error_ = error.what();
    bytes = 0;
  }
  enqueue({bytes, std::move(ended), timed});
}

void Hop::fail(Ended ended) { enqueue({0, std::move(ended)}); }

void Hop::enqueue(Copy copy) {
  if (copies_.empty()) busy_since_ = last_seen_running_ = now();
  queued_bytes_ += copy.bytes;
  copies_.push_back(std::move(copy));
}

std::optional<Hop::Timing> Hop::poll() {
  if (copies_.empty()) return std::nullopt;
  bool succeeded = copies_.front().bytes > 0;
  const bool timed = copies_.front().timed || copies_.size() > 1;
  try {
    if (succeeded && !stream_->pop_finished()) {
      if (timed) last_seen_running_ = now();
      return std::nullopt;
    }
  } catch (const gpu::Error& error) {
    last_error_ = error.what();
    succeeded = false;
  }
  const Copy copy = std::move(copies_.front());
  copies_.pop_front();
  queued_bytes_ -= copy.bytes;
  const Timing timing{succeeded && timed ? copy.bytes : 0, busy_since_, last_seen_running_,
                      timed ? now() : busy_since_};
  busy_since_ = timing.seen_ended;
  copy.ended(succeeded);
  return timing;
}

}  // namespace plait
