#include "tools/virtual_node/cuda/driver.hpp"

using namespace plait::vnode;
using namespace plait::vnode::cuda;

namespace {

Nanos time_of(Event& event) {
  if (!event.mark || (event.flags & CU_EVENT_DISABLE_TIMING) != 0) throw Refusal(Reason::invalid_handle);
  Mark& mark = *event.mark;
  require(mark.reached(), CUDA_ERROR_NOT_READY);
  return mark.time_reached();
}

}  // namespace

Event& Driver::event(CUevent handle) {
  const auto found = events.find(handle);
  require(found != events.end(), Reason::invalid_handle);
  return found->second;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call(Cost::query, [&](Driver& driver) {
    Context& context = driver.current();
    require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS)) == 0);
    require((flags & CU_EVENT_INTERPROCESS) == 0 || (flags & CU_EVENT_DISABLE_TIMING) != 0);
    at(event) = driver.new_handle<CUevent>();
    driver.events.emplace(*event, Event{context, flags});
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call(Cost::query,
              [&](Driver& driver) { require(driver.events.erase(event) > 0, Reason::invalid_handle); });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return call(Cost::record, [&](Driver& driver) {
    Event& event = driver.event(handle);
    const Turn turn(driver, stream);
    require(&event.context == &turn.context(), Reason::invalid_handle);
    event.mark.emplace(driver.session.clock().now()).follow(turn.stream().end);
  });
}

CUresult cuEventQuery(CUevent event) {
  return call(Cost::query, [&](Driver& driver) {
    auto& mark = driver.event(event).mark;
    return !mark || mark->reached() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(Cost::query, [&](Driver& driver) {
    driver.session.streams().wait(driver.event(event).mark.value_or(Mark()));
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call(Cost::query, [&](Driver& driver) {
    const Nanos elapsed = time_of(driver.event(end)) - time_of(driver.event(start));
    at(milliseconds) = static_cast<float>(static_cast<double>(elapsed) / kMillisecond);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return call(Cost::record, [&](Driver& driver) {
    Turn(driver, stream).stream().end.follow(driver.event(event).mark.value_or(Mark()));
  });
}
