#include "runtime/remote.hpp"

namespace plait {

Remote::Remote(std::shared_ptr<Runtime> runtime, const Key& key) : runtime_(std::move(runtime)), key_(key) {
  if (key.version == 0) throw Failure(PLAIT_ERROR_UNREACHABLE, "the peer could not make this key");
  if (key.version != kProtocolVersion)
    throw Failure(PLAIT_ERROR_UNREACHABLE, "the peer runs another version of Plait");
  if (key.mappable != 0 && !lies_in(key.address, key.length, key.base, key.size)) {
    throw Failure(PLAIT_ERROR_INVALID_ARGUMENT, "the key is damaged");
  }
  usual_ = runtime_->reach(key_, runtime_->likely_device_for(key_));
}

Reach Remote::reach_from(gpu::Address local) const {
  const auto device = runtime_->device_at(local);
  return device.get() == &usual_.peering->device() ? usual_ : runtime_->reach(key_, device);
}

}  // namespace plait
