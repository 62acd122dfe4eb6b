#pragma once

#include <functional>
#include <vector>

#include "runtime/failure.hpp"
#include "runtime/memory/region.hpp"

namespace plait {

// Bytes that this process fetches from a peer's region: a get of its own, or a put of the peer's.
struct Pull {
  struct Range {
    std::uint64_t offset;
    std::uint64_t length;
  };

  std::shared_ptr<Region> into;
  gpu::Address address = 0;  // in `into`
  std::uint64_t region = 0;  // the peer's
  gpu::Address remote = 0;
  std::uint64_t length = 0;
  // When nothing touches its memory any more.
  std::function<void(const std::optional<Failure>&)> ended;

  std::vector<Range> unclaimed{{0, length}};  // the last is taken first
  std::uint64_t unlanded = length;
  int chunks = 0;
  int failures_in_a_row = 0;
  bool written_by_a_nic = false;
  std::optional<Failure> failure{};

  // The first error is the one reported.
  void fail(plait_status status, const std::string& reason) {
    if (!failure) failure.emplace(status, reason);
    unclaimed.clear();
  }
};

// A part of a pull that has been claimed. Unless it lands, it goes back to be claimed again.
class Claim {
 public:
  Claim(Pull& pull, std::uint64_t length) : pull_(pull), range_{pull.unclaimed.back().offset, length} {
    Pull::Range& rest = pull.unclaimed.back();
    rest = {rest.offset + length, rest.length - length};
    if (rest.length == 0) pull.unclaimed.pop_back();
    ++pull.chunks;
  }
  ~Claim() {
    --pull_.chunks;
    if (!landed_ && !pull_.failure) pull_.unclaimed.push_back(range_);
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  Pull& pull() const { return pull_; }
  std::uint64_t length() const { return range_.length; }
  gpu::Address source() const { return pull_.remote + range_.offset; }
  gpu::Address target() const { return pull_.into->place_of(pull_.address + range_.offset); }

  void land() {
    landed_ = true;
    pull_.unlanded -= range_.length;
    pull_.failures_in_a_row = 0;
  }

 private:
  Pull& pull_;
  Pull::Range range_;
  bool landed_ = false;
};

}  // namespace plait
