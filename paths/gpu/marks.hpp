#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace plait::gpu {

// The events behind a stream's copies, oldest first. They are used again, and a new one is made only when all
// are in use.
template <typename Event>
class Marks {
 public:
  bool empty() const { return queued_ == 0; }
  const std::vector<Event>& all() const { return events_; }

  // The one to record next. It counts as queued only after `push`.
  Event next(const auto& make) {
    if (queued_ == events_.size()) {
      const Event event = make();
      std::ranges::rotate(events_, events_.begin() + static_cast<std::ptrdiff_t>(std::exchange(oldest_, 0)));
      events_.push_back(event);
    }
    return events_[(oldest_ + queued_) % events_.size()];
  }
  void push() { ++queued_; }

  Event oldest() const { return events_[oldest_]; }
  void pop() {
    oldest_ = (oldest_ + 1) % events_.size();
    --queued_;
  }
  void clear() { queued_ = 0; }

 private:
  std::vector<Event> events_;
  std::size_t oldest_ = 0;
  std::size_t queued_ = 0;
};

}  // namespace plait::gpu
