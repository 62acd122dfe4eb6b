#pragma once

#include <cuda.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "tests/support/command.hpp"

#define EXPECT_CUDA(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace plait::test {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;
using Bytes = std::vector<std::uint8_t>;

// Runs a part of a test in a forked process, as a driver starts once in a process and does not survive a
// fork. What fails there fails the test. `variables` are NAME=VALUE.
class Child {
 public:
  Child(const Words& variables, const std::function<void()>& body);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Waits for its end, and returns its status as a shell reports it.
  int wait();
  void kill();

 private:
  pid_t pid_;
};

// Carries values, and with them perhaps a descriptor, one way between processes.
class Channel {
 public:
  Channel();
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  template <typename Value>
  void send(Value value, int descriptor = -1) const {
    send_bytes(&value, sizeof value, descriptor);
  }
  template <typename Value>
  Value receive(int* descriptor = nullptr) const {
    Value value{};
    receive_bytes(&value, sizeof value, descriptor);
    return value;
  }

 private:
  void send_bytes(void* data, std::size_t size, int descriptor) const;
  void receive_bytes(void* data, std::size_t size, int* descriptor) const;

  int ends_[2] = {-1, -1};
};

// Whether the program was linked with cuda_on_hip.cpp in the place of the driver.
bool on_hip();

// Starts the driver, and makes the device's primary context current.
CUcontext use_device(int device);
CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING);
CUevent record_event(CUstream stream);
// In the current context, and filled by the time it is returned.
CUdeviceptr device_buffer(std::size_t size, std::uint8_t value = 0);
Bytes read_back(CUdeviceptr address, std::size_t size);
bool holds_only(CUdeviceptr address, std::size_t size, std::uint8_t value);
// On the clock that a virtual node answers.
double microseconds_now();

}  // namespace plait::test
