#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "runtime/background.hpp"
#include "runtime/peers/connection.hpp"

namespace plait {

// The thread that answers peers and notices when they go. It never asks anything itself, so two processes
// that call each other at once cannot deadlock.
class Server {
 public:
  struct Call {
    Server& server;
    std::shared_ptr<Connection> connection;
    Request request{};
    std::vector<Descriptor> attached{};
  };
  // Sends the reply, or throws the refusal.
  using Answer = std::function<void(Call&)>;

  Server(Process& process, Answer answer);

  // Keeps the connection open, and calls `gone` when the other side has closed it or died.
  void watch(std::shared_ptr<Connection> connection, std::function<void()> gone);

 private:
  struct Watch {
    std::shared_ptr<Connection> connection;
    Descriptor process;
    std::function<void()> gone;
  };

  void turn();
  void serve(Connection connection);

  Process& process_;
  Answer answer_;
  Descriptor listener_;
  Doorbell doorbell_;
  std::mutex mutex_;
  std::list<Watch> arriving_;
  std::list<Watch> watches_;  // the thread's own
  BackgroundThread thread_;
};

}  // namespace plait
