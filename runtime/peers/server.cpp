#include "runtime/peers/server.hpp"

#include <string_view>

namespace plait {

Server::Server(Process& process, Answer answer)
    : process_(process),
      answer_(std::move(answer)),
      listener_(Connection::listen_as(process.token)),
      thread_(process, "plait-server", doorbell_, [this] { turn(); }) {}

void Server::watch(std::shared_ptr<Connection> connection, std::function<void()> gone) {
  Descriptor process = connection->watch_process();
  const std::scoped_lock lock(mutex_);
  arriving_.emplace_back(std::move(connection), std::move(process), std::move(gone));
  doorbell_.ring();
}

void Server::turn() {
  {
    const std::scoped_lock lock(mutex_);
    watches_.splice(watches_.end(), arriving_);
  }
  std::vector<pollfd> events{{doorbell_.descriptor().get(), POLLIN}, {listener_.get(), POLLIN}};
  for (const Watch& watch : watches_) {
    events.push_back({watch.connection->descriptor().get(), POLLIN});
    events.push_back({watch.process.get(), POLLIN});
  }
  if (!await_any(events, std::nullopt)) return;

  if (events[0].revents != 0) doorbell_.silence();
  auto event = events.begin() + 2;
  for (auto watch = watches_.begin(); watch != watches_.end(); event += 2) {
    const bool gone = event[0].revents != 0 || event[1].revents != 0;
    if (gone) watch->gone();
    watch = gone ? watches_.erase(watch) : std::next(watch);
  }
  if (events[1].revents == 0) return;
  if (auto connection = Connection::accept_from(listener_)) serve(std::move(*connection));
}

void Server::serve(Connection connection) {
  Call call{*this, std::make_shared<Connection>(std::move(connection))};
  call.attached =
      call.connection->receive(call.request, WallClock::now() + process_.settings.connect_timeout);
  try {
    answer_(call);
  } catch (const std::exception& error) {
    Reply reply;
    std::string_view(error.what()).copy(reply.refusal.data(), reply.refusal.size() - 1);
    call.connection->send(reply);
  }
}

}  // namespace plait
