#include <utility>

#include "tools/virtual_node/hip/runtime.hpp"

namespace plait::vnode::hip {
namespace {

// What a query or a wait is about: the null stream stands for the blocking ones too.
Mark end_of(Runtime& runtime, void* handle) {
  const auto queue = runtime.queue(handle);
  return handle == nullptr ? queue->device.blocking_work : queue->stream.end;
}

}  // namespace

std::shared_ptr<Queue> Runtime::make_queue(Device& device, bool blocking) {
  device.active = true;
  session.record().usage.context_gpus |= 1U << device.gpu;
  return std::make_shared<Queue>(Queue{device, session.streams().make_stream(device.gpu), blocking});
}

std::shared_ptr<Queue> Runtime::queue(void* handle) {
  if (handle == nullptr) {
    if (!current().null_queue) current().null_queue = make_queue(current(), true);
    return current().null_queue;
  }
  const auto found = queues.find(handle);
  require(found != queues.end(), context_is_destroyed);
  return found->second;
}

Mark& Runtime::event(void* handle) {
  const auto found = events.find(handle);
  require(found != events.end(), invalid_handle);
  return found->second;
}

Turn::Turn(Runtime& runtime, void* handle) : queue_(runtime.queue(handle)) {
  const Device& device = queue_->device;
  if (handle == nullptr) {
    stream().end.follow(device.blocking_work);
  } else if (queue_->blocking && device.null_queue) {
    stream().end.follow(device.null_queue->stream.end);
  }
}

Turn::~Turn() {
  queue_->device.all_work.follow(stream().end);
  if (queue_->blocking) queue_->device.blocking_work.follow(stream().end);
}

extern "C" {

Code hipStreamCreateWithFlags(void** stream, unsigned flags) {
  return call(Cost::setup, [&](Runtime& runtime) {
    require(flags <= 1);
    runtime.queues.emplace(at(stream) = runtime.new_handle(),
                           runtime.make_queue(runtime.current(), flags == 0));
  });
}
Code hipStreamCreate(void** stream) { return hipStreamCreateWithFlags(stream, 0); }

Code hipStreamDestroy(void* stream) {
  return call(Cost::record,
              [&](Runtime& runtime) { require(runtime.queues.erase(stream) > 0, context_is_destroyed); });
}

Code hipStreamQuery(void* stream) {
  return call(Cost::query,
              [&](Runtime& runtime) { return end_of(runtime, stream).reached() ? success : not_ready; });
}

Code hipStreamSynchronize(void* stream) {
  return call(Cost::query,
              [&](Runtime& runtime) { runtime.session.streams().wait(end_of(runtime, stream)); });
}

Code hipDeviceSynchronize() {
  return call(Cost::query,
              [&](Runtime& runtime) { runtime.session.streams().wait(runtime.current().all_work); });
}

Code hipStreamWaitEvent(void* stream, void* event, unsigned /*flags*/) {
  return call(Cost::record,
              [&](Runtime& runtime) { Turn(runtime, stream).stream().end.follow(runtime.event(event)); });
}

Code hipLaunchHostFunc(void* stream, void (*function)(void*), void* data) {
  return call(Cost::copy, [&](Runtime& runtime) {
    require(function != nullptr);
    runtime.session.streams().enqueue_callback(Turn(runtime, stream).stream(), [=] { function(data); });
  });
}

Code hipStreamIsCapturing(void* /*stream*/, int* status) {
  return call(Cost::lookup, [&](Runtime&) { at(status) = 0; });
}

Code hipThreadExchangeStreamCaptureMode(int* mode) {
  static constinit thread_local int own = 0;
  return call(Cost::lookup, [&](Runtime&) { std::swap(at(mode), own); });
}

Code hipEventCreateWithFlags(void** event, unsigned /*flags*/) {
  return call(Cost::query, [&](Runtime& runtime) { runtime.events[at(event) = runtime.new_handle()]; });
}
Code hipEventCreate(void** event) { return hipEventCreateWithFlags(event, 0); }

Code hipEventDestroy(void* event) {
  return call(Cost::query,
              [&](Runtime& runtime) { require(runtime.events.erase(event) > 0, invalid_handle); });
}

Code hipEventRecord(void* event, void* stream) {
  return call(Cost::record, [&](Runtime& runtime) {
    const Turn turn(runtime, stream);
    (runtime.event(event) = Mark(runtime.session.clock().now())).follow(turn.stream().end);
  });
}

Code hipEventQuery(void* event) {
  return call(Cost::query,
              [&](Runtime& runtime) { return runtime.event(event).reached() ? success : not_ready; });
}

Code hipEventSynchronize(void* event) {
  return call(Cost::query, [&](Runtime& runtime) { runtime.session.streams().wait(runtime.event(event)); });
}

Code hipEventElapsedTime(float* milliseconds, void* start, void* end) {
  return call(Cost::query, [&](Runtime& runtime) {
    require(runtime.event(start).reached() && runtime.event(end).reached(), not_ready);
    const Nanos elapsed = runtime.event(end).time_reached() - runtime.event(start).time_reached();
    at(milliseconds) = static_cast<float>(static_cast<double>(elapsed) / kMillisecond);
  });
}
}

}  // namespace plait::vnode::hip
