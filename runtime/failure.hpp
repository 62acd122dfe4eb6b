#pragma once

#include <stdexcept>
#include <string>

#include "plait/plait.h"

namespace plait {

// An error with the status that the C API gives for it. The message is one line that names the cause.
struct Failure : std::runtime_error {
  Failure(plait_status code, const std::string& message) : std::runtime_error(message), status(code) {}
  plait_status status;
};

}  // namespace plait
