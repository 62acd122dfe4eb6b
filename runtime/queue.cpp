#include "runtime/queue.hpp"

#include <thread>

#include "runtime/last_error.hpp"

namespace plait {

Queue::Queue(std::shared_ptr<Runtime> runtime) : runtime_(std::move(runtime)) {
  runtime_->stand_by_to_lend();
}

Queue::~Queue() {
  flushes_.clear();
  for (Operation& operation : operations_) operation.done = {};
  try {
    while (!operations_.empty()) {
      if (progress() == 0) std::this_thread::yield();
    }
  } catch (const std::exception& error) {
    set_last_error(error.what());
  }
}

void Queue::start(Heading heading, gpu::Address local, const Remote& remote, gpu::Address address,
                  std::size_t length, Callback done) {
  const Key& key = remote.key();
  if (!lies_in(address, length, key.address, key.length)) {
    throw Failure(PLAIT_ERROR_INVALID_ARGUMENT, "the remote range is outside the key's");
  }
  Reach reach = remote.reach_from(local);
  const Transfer transfer{.is_put = heading == Heading::out,
                          .local = local,
                          .length = length,
                          .region = key.region,
                          .remote = address,
                          .mapped = reach.mapped == 0 ? 0 : reach.mapped + (address - key.address),
                          .outbox = &outbox_};
  runtime_->process().journal.log(LogLevel::debug, "{} {} bytes, {}", transfer.is_put ? "put" : "get", length,
                                  name_of(key.gpu));
  operations_.push_back({transfer, std::move(reach), done, fence_at_});
  release_held();
  runtime_->process().journal.transfer_began(length);
}

void Queue::release_held() {
  while (released_ < started() && operations_[released_ - reported_].after <= reported_) {
    Operation& operation = operations_[released_++ - reported_];
    runtime_->engine().start(*operation.reach.peering, operation);
  }
}

bool Queue::flush(Callback done) {
  if (operations_.empty()) return false;
  if (done.function != nullptr) flushes_.push_back({started(), done});
  return true;
}

unsigned Queue::progress() {
  runtime_->engine().progress();
  if (!outbox_.any) return 0;
  const unsigned ended = report_ended();
  release_held();
  return ended + report_flushes();
}

unsigned Queue::report_ended() {
  const std::vector<Transfer*> ended = runtime_->engine().locked([&] {
    outbox_.any = false;
    return std::exchange(outbox_.ended, {});
  });
  for (Transfer* transfer : ended) {
    auto& operation = static_cast<Operation&>(*transfer);
    const Callback done = operation.done;
    const plait_status status = operation.status;
    if (status != PLAIT_OK) set_last_error(operation.error);
    operation.reach = {};
    operation.reported = true;
    // Before the callback, which may well ask whether the queue is idle.
    for (; !operations_.empty() && operations_.front().reported; ++reported_) operations_.pop_front();
    done(status);
    runtime_->process().journal.transfer_ended();
  }
  return static_cast<unsigned>(ended.size());
}

unsigned Queue::report_flushes() {
  unsigned count = 0;
  for (; !flushes_.empty() && flushes_.front().after <= reported_; ++count) {
    const Callback done = flushes_.front().done;
    flushes_.pop_front();
    done(PLAIT_OK);
  }
  return count;
}

}  // namespace plait
