#pragma once

#include <array>
#include <string_view>

namespace plait {

// Fixed in size, so that it needs no destructor and still works while the process exits.
inline thread_local std::array<char, 512> last_error{};

inline void set_last_error(std::string_view text) noexcept {
  last_error[text.copy(last_error.data(), last_error.size() - 1)] = '\0';
}

}  // namespace plait
