#pragma once

#include <atomic>
#include <cstdint>

namespace plait {

// A bool in memory that a peer can write, and where any byte must therefore be a valid value.
class SharedFlag {
 public:
  explicit(false) operator bool() const { return load(); }
  SharedFlag& operator=(bool value) {
    store(value);
    return *this;
  }
  bool load(std::memory_order order = std::memory_order_seq_cst) const { return byte_.load(order) != 0; }
  void store(bool value, std::memory_order order = std::memory_order_seq_cst) {
    byte_.store(value ? 1 : 0, order);
  }

 private:
  std::atomic<std::uint8_t> byte_;
};

}  // namespace plait
