#include "runtime/transfers/backlog.hpp"

#include "runtime/memory/key.hpp"

namespace plait {
namespace {

// Enough for all that was in flight on every route to fail once, and then some.
constexpr int kMostFailuresInARow = 2 * kMaxRoutes * Handover::kDepth;

}  // namespace

void Backlog::post(Transfer& transfer, std::uint64_t offset, std::uint64_t length) {
  parts_.push_back({&transfer, offset, length});
  ++transfer.open_parts;
  if (transfer.mapped == 0) ++staged_only_;
  show_waiting_parts();
}

void Backlog::show_waiting_parts() {
  while (posted_ - retired_ < std::min(parts_.size(), Channel::kPostings)) {
    const Part& part = parts_[posted_ - retired_];
    const bool abandoned = part.transfer == nullptr;
    Channel::Posting& posting = channel_.posting(posted_);
    posting.begin = end_;
    posting.length = abandoned ? 0 : part.length;
    if (!abandoned) {
      posting.region = part.transfer->region;
      posting.address = part.transfer->remote + part.offset;
      posting.staged_only = part.transfer->mapped == 0;
      end_ += part.length;
    }
    channel_.posted = ++posted_;
    channel_.end = end_;
  }
}

Backlog::Part* Backlog::part_of(const Chunk& chunk) {
  if (chunk.message - retired_ >= posted_ - retired_) return nullptr;
  Part& part = parts_[chunk.message - retired_];
  const bool inside = chunk.length > 0 && lies_in(chunk.offset, chunk.length, 0, part.length);
  return part.transfer != nullptr && inside ? &part : nullptr;
}

void Backlog::landed(const Chunk& chunk, RouteKind kind) {
  Part* part = part_of(chunk);
  if (part == nullptr) return;
  part->transfer->failures_in_a_row = 0;
  journal_.count(kind, chunk.length);
  end_bytes(*part, chunk.length);
}

void Backlog::failed(const Chunk& chunk, const std::string& reason) {
  Part* part = part_of(chunk);
  if (part == nullptr) return;
  Transfer& transfer = *part->transfer;
  if (++transfer.failures_in_a_row > kMostFailuresInARow) {
    transfer.fail(PLAIT_ERROR_DRIVER, "no route is left: " + reason);
  }
  if (transfer.status == PLAIT_OK) post(transfer, part->offset + chunk.offset, chunk.length);
  end_bytes(*part, chunk.length);
}

void Backlog::drop(const Chunk& chunk, plait_status status, const std::string& reason) {
  Part* part = part_of(chunk);
  if (part == nullptr) return;
  part->transfer->fail(status, reason);
  end_bytes(*part, chunk.length);
}

void Backlog::abandon(plait_status status, const std::string& reason) {
  // From the back, since ending the first part shortens the list.
  for (std::size_t index = parts_.size(); index > 0; index = std::min(index - 1, parts_.size())) {
    Part& part = parts_[index - 1];
    if (part.transfer == nullptr || part.own_copies > 0) continue;
    part.transfer->fail(status, reason);
    end_bytes(part, part.unended);
  }
}

void Backlog::end_bytes(Part& part, std::uint64_t bytes) {
  part.unended -= std::min(bytes, part.unended);
  if (part.unended > 0 || part.own_copies > 0) return;

  Transfer& transfer = *std::exchange(part.transfer, nullptr);
  if (transfer.mapped == 0) --staged_only_;
  if (--transfer.open_parts == 0) transfer.outbox->add(transfer);
  while (!parts_.empty() && parts_.front().transfer == nullptr) {
    parts_.pop_front();
    channel_.retired = ++retired_;
    show_waiting_parts();
  }
}

}  // namespace plait
