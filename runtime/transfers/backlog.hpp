#pragma once

#include <deque>
#include <string>

#include "runtime/journal.hpp"
#include "runtime/transfers/channel.hpp"
#include "runtime/transfers/transfer.hpp"

namespace plait {

// An initiator's account of the bytes that it has posted on a channel: which have landed, which must be sent
// again, and when a transfer has ended.
class Backlog {
 public:
  // A range of a transfer.
  struct Part {
    Transfer* transfer;
    std::uint64_t offset;
    std::uint64_t length;
    std::uint64_t unended = length;
    int own_copies = 0;  // of this process, running
  };

  Backlog(Channel& channel, Journal& journal) : channel_(channel), journal_(journal) {}

  bool empty() const { return parts_.empty(); }
  bool overflows() const { return parts_.size() > Channel::kPostings; }
  bool has_staged_only() const { return staged_only_ > 0; }

  void post(Transfer& transfer, std::uint64_t offset, std::uint64_t length);
  // Null unless the chunk lies in a posting that has not ended.
  Part* part_of(const Chunk& chunk);

  void landed(const Chunk& chunk, RouteKind kind);
  // Posts the chunk again, unless its transfer has failed too often.
  void failed(const Chunk& chunk, const std::string& reason);
  // Ends the chunk, and its transfer with that error.
  void drop(const Chunk& chunk, plait_status status, const std::string& reason);
  // Ends, with that error, every part on which this process has no copy running.
  void abandon(plait_status status, const std::string& reason);

 private:
  void end_bytes(Part& part, std::uint64_t bytes);
  void show_waiting_parts();

  Channel& channel_;
  Journal& journal_;
  std::deque<Part> parts_;  // from the first that has not retired; the channel shows as many as it can hold
  std::uint64_t retired_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t end_ = 0;
  int staged_only_ = 0;
};

}  // namespace plait
