#include "mpi_hooks/send.hpp"

#include <ctime>

#include "mpi_hooks/hook.hpp"

namespace plait::mpi {
namespace {

using namespace std::chrono_literals;

constexpr auto kLookPeriod = 500us;  // at a marker whose offer nobody has claimed

// About as long as setting the bytes aside would take, so a wrong guess costs at most twice the right one.
std::chrono::nanoseconds patience_for(std::size_t bytes) {
  constexpr std::size_t kBytesPerNanosecond = 4;
  return 5ms + std::chrono::nanoseconds(bytes / kBytesPerNanosecond);
}

std::chrono::nanoseconds now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

bool Send::is_needed(Hook& hook, const Message& message) {
  const Datatype& type = *hook.types[message.type];
  const std::size_t bytes = message.count * type.size;
  const auto goes_to_peer = [&] { return hook.comms[message.comm]->peer_at(message.rank) != kNoPeer; };
  if (bytes == 0) return goes_to_peer();
  if (hook.staging.mirrors_gpu_memory()) return hook.needs_mirror(message);
  return bytes >= hook.threshold && goes_to_peer() && hook.is_on_gpu(message);
}

Send::Send(Hook& owner, Mode mode, const Message& message)
    : Send(owner, mode, owner.buffer_of(message), message.rank, message.tag, owner.comms[message.comm]) {}

Send::Send(Hook& owner, Mode mode, Buffer buffer, int destination, int tag,
           std::shared_ptr<Communicator> communicator)
    : Operation(owner, std::move(communicator)),
      mode_(mode),
      buffer_(std::move(buffer)),
      destination_(destination),
      tag_(tag) {}

void Send::detach_from_buffer() {
  if (destination_ == MPI_PROC_NULL) return;
  detached_ = hook.staging.pack(buffer_);
  buffer_ = hook.types.bytes(detached_.get(), buffer_.bytes());
}

int Send::post(Mode mode, const void* address, MPI_Count count, MPI_Datatype type) {
  const auto call = mode == Mode::standard      ? REAL_WIDEST(Isend)
                    : mode == Mode::synchronous ? REAL_WIDEST(Issend)
                    : mode == Mode::ready       ? REAL_WIDEST(Irsend)
                                                : REAL_WIDEST(Ibsend);
  return call(address, static_cast<Count>(count), type, destination_, tag_, comm->handle, &request);
}

void Send::send_announced(const Envelope& envelope, Mode mode) {
  peers_->announce(envelope, offer_);
  if (const int error = post(mode, nullptr, 0, MPI_BYTE); error != MPI_SUCCESS) {
    peers_->withdraw(envelope, std::exchange(offer_, kNoOffer));
    throw Raised{error};
  }
}

bool Send::try_to_offer(const Envelope& envelope) {
  const char* obstacle = mode_ == Mode::buffered    ? "a buffered send must not wait for its receiver"
                         : !buffer_.is_contiguous() ? "the sender's datatype is not contiguous"
                         : !comm->allows_markers()  ? "the communicator asserts overtaking or exact lengths"
                                                    : nullptr;
  if (obstacle == nullptr) offer_ = peers_->offer(envelope.peer, buffer_.address, buffer_.bytes(), obstacle);
  if (offer_ == kNoOffer) {
    if (obstacle != nullptr) hook.fall_back(obstacle);
    return false;
  }
  send_announced(envelope, Mode::synchronous);
  matched_ = false;
  next_look_ = now() + kLookPeriod;
  return true;
}

void Send::start() {
  const Envelope envelope{comm->id, comm->peer_at(destination_), tag_};
  const bool to_peer = envelope.peer != kNoPeer;
  if (to_peer) peers_ = &hook.peers_with(envelope.peer);
  const bool large = buffer_.bytes() >= hook.threshold;
  if (to_peer && buffer_.bytes() == 0) {
    send_announced(envelope, mode_);
  } else if (!(to_peer && large && hook.staging.is_on_gpu(buffer_) && try_to_offer(envelope))) {
    if (destination_ != MPI_PROC_NULL && hook.staging.needs_mirror(buffer_)) {
      hook.staging.load(mirror_.emplace(buffer_), buffer_);
    }
    check(post(mode_, mirror_ ? mirror_->stand_in(buffer_.address) : buffer_.address, buffer_.count,
               buffer_.type->handle));
  }
  active = true;
}

// A receive has matched the marker, so MPI promises that this send ends, but its rank does not come to pull.
bool Send::receiver_is_late() {
  const auto time = now();
  if (time < next_look_) return false;
  if (matched_) return true;
  int flag = 0;
  REAL(Request_get_status)(request, &flag, MPI_STATUS_IGNORE);
  matched_ = flag != 0;
  next_look_ = time + (matched_ ? patience_for(buffer_.bytes()) : kLookPeriod);
  return false;
}

bool Send::is_ready() {
  if (offer_ == kNoOffer) return true;
  using enum Offer::State;
  const Offer::State state = peers_->state(offer_);
  const bool late = state == open && receiver_is_late();
  // Only recorded, even under STRICT: MPI promises that this send ends.
  if (late)
    plait_fall_back(hook.runtime,
                    "the receiver sat in a call that is not hooked, so its message was set aside");
  if (late || state == refused) peers_->set_aside(offer_);
  return state == taken || state == aside || state == failed;
}

int Send::conclude(MPI_Status& /*status*/) {
  if (offer_ == kNoOffer || peers_->state(offer_) != Offer::State::failed) return MPI_SUCCESS;
  return error_code_for(peers_->failure(offer_).c_str());
}

void Send::retire() {
  if (offer_ != kNoOffer) peers_->release(std::exchange(offer_, kNoOffer));
  mirror_.reset();
  Operation::retire();
}

}  // namespace plait::mpi
