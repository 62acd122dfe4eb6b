#include "mpi_hooks/far/far_peers.hpp"

#include <sched.h>

#include <algorithm>

#include "mpi_hooks/communicators.hpp"

namespace plait::mpi {

FarPeers::FarPeers(plait_runtime* runtime, MPI_Comm comm, std::size_t aside_limit)
    : runtime_(runtime), notes_(comm), loans_(runtime, aside_limit) {
  if (runtime != nullptr) pulls_.emplace(runtime);
}

Note::Kind FarPeers::try_to_reach(const plait_key& key) const {
  if (runtime_ == nullptr) return Note::Kind::unreachable;
  plait_remote* remote = nullptr;
  const plait_status status = plait_remote_open(runtime_, &key, &remote);
  if (status == PLAIT_OK) {
    plait_remote_close(remote);
    return Note::Kind::reachable;
  }
  // A rank may choose its GPU later.
  if (status == PLAIT_ERROR_UNSUPPORTED_MEMORY) return Note::Kind::ask_again;
  plait_fall_back(runtime_, std::string(plait_last_error()).c_str());
  return Note::Kind::unreachable;
}

void FarPeers::read(const Note& note) {
  const int peer = kFirstFarPeer + note.rank;
  switch (note.kind) {
    case Note::Kind::introduction:
      return notes_.send({try_to_reach(note.key), note.rank});
    case Note::Kind::reachable:
      standings_[peer] = Standing::reachable;
      return;
    case Note::Kind::unreachable:
      standings_[peer] = Standing::unreachable;
      return;
    case Note::Kind::ask_again:
      standings_[peer] = Standing::stranger;
      return;
    case Note::Kind::taken:
      return loans_.note_taken(note.offer);
    case Note::Kind::empty:
    case Note::Kind::offer:
      break;
  }
  Heard& heard = heard_[peer].emplace_back(Envelope{note.communicator, peer, note.tag}, note.offer);
  heard.offer.address = note.address;
  heard.offer.length = note.length;
  heard.offer.key = note.key;
  if (note.kind == Note::Kind::offer) offers_.push_back(heard.envelope);
}

void FarPeers::progress() {
  if (pulls_ && is_moving_bytes()) pulls_->progress();
  taking_.remove_if([&](const Heard& heard) {
    if (heard.offer.state != Offer::State::taken) return false;
    notes_.send({Note::Kind::taken, heard.envelope.peer - kFirstFarPeer, 0, heard.number});
    return true;
  });
  while (const auto note = notes_.receive()) read(*note);
}

int FarPeers::offer(int peer, void* address, std::size_t length, const char*& obstacle) {
  progress();
  Standing& standing = standings_[peer];
  if (standing == Standing::unreachable) obstacle = "the receiver cannot reach this rank over the fabric";
  if (standing == Standing::unreachable || standing == Standing::introduced) return kNoOffer;
  const int offer = loans_.make(address, length, obstacle);
  if (offer == kNoOffer || standing == Standing::reachable) return offer;
  notes_.send(
      {.kind = Note::Kind::introduction, .rank = peer - kFirstFarPeer, .key = loans_.note_of(offer).key});
  loans_.release(offer);
  standing = Standing::introduced;
  return kNoOffer;
}

void FarPeers::announce(const Envelope& envelope, int offer) {
  Note note = offer == kNoOffer ? Note{.offer = kNoOffer} : loans_.note_of(offer);
  note.kind = offer == kNoOffer ? Note::Kind::empty : Note::Kind::offer;
  note.rank = envelope.peer - kFirstFarPeer;
  note.tag = envelope.tag;
  note.communicator = envelope.communicator;
  notes_.send(note);
}

// Its note would be taken for a later message's, so there must be no later offer.
void FarPeers::withdraw(const Envelope& envelope, int offer) {
  standings_[envelope.peer] = Standing::unreachable;
  if (offer != kNoOffer) loans_.release(offer);
}

// The note was sent before its message, which has come.
std::list<FarPeers::Heard>::iterator FarPeers::await(const Envelope& envelope) {
  std::list<Heard>& heard = heard_[envelope.peer];
  while (true) {
    if (const auto found = std::ranges::find(heard, envelope, &Heard::envelope); found != heard.end())
      return found;
    const auto note = notes_.receive();
    note ? read(*note) : void(sched_yield());
  }
}

const Offer* FarPeers::peek(const Envelope& envelope) {
  const Heard& heard = *await(envelope);
  return heard.number == kNoOffer ? nullptr : &heard.offer;
}

Offer* FarPeers::take(const Envelope& envelope) {
  const auto heard = await(envelope);
  if (heard->number == kNoOffer) {
    heard_[envelope.peer].erase(heard);
    return nullptr;
  }
  offers_.erase(std::ranges::find(offers_, envelope));
  taking_.splice(taking_.end(), heard_[envelope.peer], heard);
  return &heard->offer;
}

std::unique_ptr<Pull> FarPeers::pull(int /*peer*/, Offer& offer, void* to, std::size_t length) {
  if (!pulls_) throw Failure("this rank has no GPU");
  return std::make_unique<Pull>(*pulls_, nullptr, offer, to, length);
}

}  // namespace plait::mpi
