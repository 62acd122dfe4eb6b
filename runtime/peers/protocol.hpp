#pragma once

#include <array>
#include <cstdint>

#include "paths/probe.hpp"
#include "runtime/identity.hpp"

// What processes ask of each other over their sockets. Each connection carries one request and its reply.
namespace plait {

// Covers these messages, keys, and all that peers share in memory. Processes that differ in it never connect.
inline constexpr std::uint32_t kProtocolVersion = 1;

// Opens a peering. With it go the peering's pages and the initiator's presence, and with the reply the
// responder's presence. The connection then stays open, and its end tells each side that the other is gone.
struct Hello {
  std::uint64_t peering;
  Token initiator;
  GpuId initiator_gpu;
  std::uint64_t responder_context;
};

// A sender offers a staged route on a peering. With it goes the ring.
struct Offer {
  std::uint64_t peering;
  std::uint64_t to_initiator;  // tells the ends of a peering apart when one process holds both
  std::uint64_t route;
  GpuId via;
  std::uint64_t ring;  // also the seed of its pattern
  std::uint64_t ring_bytes;
  double drain_rate;
};

// Asks for memory on a GPU that the asker cannot see. It comes with the reply.
struct Borrow {
  GpuId gpu;
  std::uint64_t bytes;
};

struct Request {
  enum class Kind : std::uint64_t { hello, offer, borrow };

  Kind kind{};
  Hello hello{};
  Offer offer{};
  Borrow borrow{};
};

struct Reply {
  std::array<char, 240> refusal{};  // empty if the request is granted
  std::uint64_t has_target = 0;
  Probe::Target target{};  // after a Hello: where to test the direct route
};

}  // namespace plait
