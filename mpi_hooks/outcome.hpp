#pragma once

namespace plait::mpi {

// MPI's error code, or nothing. GCC returns a std::optional<int> through memory, which stalls a small
// message's call for longer than all of the hook's work takes.
class Outcome {
 public:
  constexpr Outcome() = default;
  constexpr Outcome(int code) : code_(code) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return code_ != kNone; }
  int operator*() const { return static_cast<int>(code_); }

 private:
  static constexpr long kNone = 1L << 32;
  long code_ = kNone;
};

}  // namespace plait::mpi
