#pragma once

#include "paths/gpu/driver.hpp"

namespace plait::gpu {

// As load_driver, for one vendor.
std::shared_ptr<Driver> load_cuda();
std::shared_ptr<Driver> load_hip();

}  // namespace plait::gpu
