#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/peers/protocol.hpp"
#include "runtime/waiting.hpp"

namespace plait {

// A Unix socket to another process of the same user. Its name is abstract, so it leaves no file behind.
// Each call throws if it fails.
class Connection {
 public:
  static constexpr std::size_t kMaxAttached = 3;

  static Descriptor listen_as(const Token& token);
  // Empty if nobody waits, or if it is another user.
  static std::optional<Connection> accept_from(const Descriptor& listener);
  static Connection to(const Token& token);

  const Descriptor& descriptor() const { return socket_; }
  // Readable once the other process has died, even if a child of it keeps the socket open. It is invalid
  // where the kernel or the namespaces do not allow that.
  Descriptor watch_process() const;

  void hang_up() const;

  template <typename Message>
  void send(const Message& message, std::span<const int> attached = {}) const {
    send_bytes(std::as_bytes(std::span(&message, 1)), attached);
  }

  template <typename Message>
  std::vector<Descriptor> receive(Message& message, Deadline deadline) const {
    return receive_bytes(std::as_writable_bytes(std::span(&message, 1)), deadline);
  }

  struct Granted {
    Reply reply;
    std::vector<Descriptor> attached;
  };
  // Throws the refusal, if that is the answer.
  Granted ask(const Request& request, std::span<const int> attached, Deadline deadline) const;

 private:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  void send_bytes(std::span<const std::byte> bytes, std::span<const int> attached) const;
  std::vector<Descriptor> receive_bytes(std::span<std::byte> bytes, Deadline deadline) const;

  Descriptor socket_;
};

}  // namespace plait
