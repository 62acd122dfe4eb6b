#include "runtime/transfers/peering.hpp"

namespace plait {

Peering::Peering(PeeringParts parts, Lane* pull, Lane* push, NodeTraffic& traffic, Process& process)
    : parts_(std::move(parts)),
      traffic_(traffic),
      has_direct_route_(pull != nullptr),
      gets_(Initiator::Parts{parts_.pages->gets,
                             {peer_gpu(), device().gpu()},
                             pull,
                             parts_.peer_presence,
                             device().context(),
                             traffic,
                             process}),
      puts_(Initiator::Parts{parts_.pages->puts,
                             {device().gpu(), peer_gpu()},
                             push,
                             parts_.peer_presence,
                             device().context(),
                             traffic,
                             process}),
      sender_(parts_.pages->puts, *puts_),
      receiver_(parts_.pages->gets, *gets_) {}

Peering::Peering(PeeringParts parts, const Regions& regions, NodeTraffic& traffic)
    : parts_(std::move(parts)),
      traffic_(traffic),
      served_gets_(std::in_place, parts_.pages->gets, regions),
      served_puts_(std::in_place, parts_.pages->puts, regions),
      sender_(parts_.pages->gets, *served_gets_),
      receiver_(parts_.pages->puts, *served_puts_) {}

void Peering::start(Transfer& transfer) { (transfer.is_put ? puts_ : gets_)->start(transfer); }

void Peering::want_routes() {
  gets_->want_routes();
  puts_->want_routes();
}

Failure Peering::loss() const {
  return device().failure().value_or(
      Failure(PLAIT_ERROR_PEER_LOST, "the peer has ended, or one of the two GPU contexts has"));
}

void Peering::close() {
  parts_.connection->hang_up();
  device().mappings().forget(peer());
}

// A copy that is issued late leaves a link idle, so each kind of news is acted on before the next is asked
// for.
Peering::Activity Peering::step() {
  if (device().context().fatal_error() != nullptr) lose();
  const bool lost = lost_;
  sending_ = !lost && (initiates() ? puts_->engaged() : served_gets_->attend());
  receiving_ = !lost && (initiates() ? gets_->engaged() : served_puts_->attend());

  if (receiving_) receiver_.drain();
  if (sending_ || !sender_.idle()) sender_.poll(lost);
  if (sending_) sender_.claim(traffic_.costs());
  receiver_.poll();
  if (initiates()) {
    for (Initiator* initiator : {&*gets_, &*puts_}) {
      initiator->poll();
      lost ? initiator->abandon(loss()) : initiator->claim();
    }
  }
  return activity();
}

Peering::Activity Peering::activity() const {
  const bool staging = !sender_.idle() || !receiver_.idle();
  if (!initiates()) {
    const bool serving = sending_ || receiving_ || staging;
    return {serving, serving};
  }
  return {staging || !gets_->idle() || !puts_->idle(),
          staging || gets_->needs_tending() || puts_->needs_tending()};
}

}  // namespace plait
