#include "runtime/peers/connector.hpp"

#include <thread>

namespace plait {
namespace {

using namespace std::chrono_literals;

// A peer that could not be reached costs its time-out no more often than this.
constexpr auto kRetryAfter = 30s;

Presence presence_from(std::vector<Descriptor>& attached) {
  return {std::move(attached.at(0)), Doorbell(std::move(attached.at(1)))};
}

// Through the cache, which closes it in the background: closing can wait for all that the GPU is doing.
MappingCache::Mapping map_target(Key key, Device& device, const Probe::Target& target) {
  key.base = target.base;
  key.size = gpu::kShareableGranule;
  key.allocation = ~key.context;  // a context has one probe, and no buffer has such an id
  key.handle = target.handle;
  return device.mappings().open(key);
}

}  // namespace

std::shared_ptr<Peering> Connector::peering_to(const Key& key, const std::shared_ptr<Device>& device,
                                               Server& server) {
  const Ends ends{key.owner, key.context, device->context().id()};
  if (auto peering = recall(ends)) return peering;
  const std::scoped_lock lock(connecting_mutex_);
  if (auto peering = recall(ends)) return peering;
  try {
    auto peering = connect(key, device, server);
    remember(ends, {peering});
    return peering;
  } catch (const std::exception& error) {
    const auto* failure = dynamic_cast<const Failure*>(&error);
    const Failure refusal(failure != nullptr ? failure->status : PLAIT_ERROR_UNREACHABLE, error.what());
    remember(ends, {{}, refusal, WallClock::now() + kRetryAfter});
    throw Failure(refusal);
  }
}

std::shared_ptr<Peering> Connector::recall(const Ends& ends) {
  const std::scoped_lock lock(known_mutex_);
  const auto found = known_.find(ends);
  if (found == known_.end()) return nullptr;
  const Known& known = found->second;
  if (known.refusal && WallClock::now() < known.retry_at) throw Failure(*known.refusal);
  auto peering = known.peering.lock();
  return peering && !peering->lost() ? peering : nullptr;
}

void Connector::remember(const Ends& ends, Known known) {
  const std::scoped_lock lock(known_mutex_);
  std::erase_if(known_, [time = WallClock::now()](const auto& item) {
    return item.second.peering.expired() && time >= item.second.retry_at;
  });
  known_[ends] = std::move(known);
}

std::shared_ptr<Peering> Connector::connect(const Key& key, const std::shared_ptr<Device>& device,
                                            Server& server) {
  const Descriptor pages = create_shared_pages(sizeof(PeeringPages));
  const Presence& presence = engine_.presence();
  const Request request{.kind = Request::Kind::hello,
                        .hello = {random_id(), process_.token, device->gpu(), key.context}};
  const auto connection = std::make_shared<Connection>(Connection::to(key.owner));
  auto [reply, attached] = connection->ask(
      request, std::array{presence.file().get(), presence.doorbell().descriptor().get(), pages.get()},
      WallClock::now() + process_.settings.connect_timeout);

  const bool direct = direct_route_works(key, *device, reply);
  auto peering = std::make_shared<Peering>(
      PeeringParts{request.hello.peering, device, key.owner, key.gpu, connection, presence_from(attached),
                   map_as<PeeringPages>(pages)},
      direct ? &device->lane(key.gpu, Heading::in) : nullptr,
      direct ? &device->lane(key.gpu, Heading::out) : nullptr, engine_.traffic(), process_);
  open(peering, server);
  process_.journal.log(LogLevel::info, "{} reaches {} {}", name_of(device->gpu()), name_of(key.gpu),
                       direct ? "directly" : "by staged routes only");
  return peering;
}

bool Connector::direct_route_works(const Key& key, Device& device, const Reply& reply) {
  if (!process_.settings.allows(RouteKind::direct)) return false;
  std::string trouble = "the peer cannot export its memory";
  try {
    if (reply.has_target != 0) {
      const auto mapping = key.owner == process_.token ? nullptr : map_target(key, device, reply.target);
      if (device.probe().reaches(reply.target, mapping ? mapping->address() : reply.target.base)) return true;
      trouble = "the driver claims P2P, but a test pattern did not arrive";
    }
  } catch (const gpu::Error& error) {
    trouble = error.what();
  }
  process_.fall_back(
      fmt::format("no direct route between {} and {}: {}", name_of(device.gpu()), name_of(key.gpu), trouble));
  return false;
}

void Connector::answer_hello(Server::Call& call) {
  const Hello& hello = call.request.hello;
  const auto device = devices_.with_context(hello.responder_context);
  const auto peering = std::make_shared<Peering>(
      PeeringParts{hello.peering, device, hello.initiator, hello.initiator_gpu, call.connection,
                   presence_from(call.attached), map_as<PeeringPages>(call.attached.at(2))},
      engine_.regions(), engine_.traffic());
  Reply reply;
  Probe& probe = device->probe();
  try {
    reply.target = probe.make_target(random_id());
    reply.has_target = 1;
  } catch (const gpu::Error& error) {
    process_.journal.fall_back(fmt::format("peers cannot map this process's memory: {}", error.what()));
  }
  const Presence& presence = engine_.presence();
  open(peering, call.server);
  call.connection->send(reply, std::array{presence.file().get(), presence.doorbell().descriptor().get()});
}

void Connector::open(const std::shared_ptr<Peering>& peering, Server& server) {
  engine_.add(peering);
  server.watch(peering->connection(), [this, weak = std::weak_ptr(peering)] {
    if (const auto gone = weak.lock()) engine_.lose(*gone);
  });
}

void Connector::await_staged_routes(Peering& peering) {
  const PeeringPages& pages = peering.pages();
  const auto works = [&] { return pages.gets.has_open_route() && pages.puts.has_open_route(); };
  if (works()) return;
  engine_.locked([&] { peering.want_routes(); });
  const Deadline deadline = WallClock::now() + process_.settings.connect_timeout;
  // All the routes are worth a moment's wait, since the first message would be bound to the first of them.
  while (!(pages.gets.routes_settled && pages.puts.routes_settled) && !peering.lost() &&
         WallClock::now() < deadline) {
    engine_.step();
    std::this_thread::sleep_for(50us);
  }
  if (!works())
    throw Failure(PLAIT_ERROR_UNREACHABLE,
                  "the peer's memory has no direct route, and no staged route works");
}

}  // namespace plait
