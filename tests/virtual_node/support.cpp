#include "tests/virtual_node/support.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

extern "C" [[gnu::weak]] bool runs_on_hip();

namespace plait::test {
namespace {

struct Message {
  Message(void* data, std::size_t size) : bytes{data, size} {}
  iovec bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

Child::Child(const Words& variables, const std::function<void()>& body) {
  constexpr unsigned kLongestSeconds = 240;
  std::fflush(nullptr);
  pid_ = fork();
  if (pid_ != 0) return;
  alarm(kLongestSeconds);
  for (const std::string& variable : variables) {
    const std::size_t sign = variable.find('=');
    setenv(variable.substr(0, sign).c_str(), variable.substr(sign + 1).c_str(), 1);
  }
  EXPECT_NO_THROW(body());
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

Child::~Child() {
  if (pid_ > 0) {
    EXPECT_EQ(wait(), 0);
  }
  EXPECT_EQ(pid_, 0) << "cannot fork";
}

int Child::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void Child::kill() {
  ASSERT_GT(pid_, 0);
  ::kill(pid_, SIGKILL);
  EXPECT_EQ(wait(), 128 + SIGKILL);
}

Channel::Channel() { EXPECT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends_), 0); }

Channel::~Channel() {
  for (const int end : ends_) close(end);
}

void Channel::send_bytes(void* data, std::size_t size, int descriptor) const {
  Message message(data, size);
  auto* control = reinterpret_cast<cmsghdr*>(message.control.data());
  control->cmsg_len = CMSG_LEN(sizeof descriptor);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
  if (descriptor < 0) message.header.msg_controllen = 0;
  EXPECT_GT(sendmsg(ends_[0], &message.header, 0), 0);
}

void Channel::receive_bytes(void* data, std::size_t size, int* descriptor) const {
  Message message(data, size);
  EXPECT_GT(recvmsg(ends_[1], &message.header, 0), 0);
  const auto* control = reinterpret_cast<cmsghdr*>(message.control.data());
  if (descriptor != nullptr) std::memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
}

bool on_hip() { return runs_on_hip != nullptr; }

CUcontext use_device(int device) {
  CUcontext context = nullptr;
  EXPECT_CUDA(cuInit(0));
  EXPECT_CUDA(cuDevicePrimaryCtxRetain(&context, device));
  EXPECT_CUDA(cuCtxSetCurrent(context));
  return context;
}

CUstream new_stream(unsigned flags) {
  CUstream stream = nullptr;
  EXPECT_CUDA(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent record_event(CUstream stream) {
  CUevent event = nullptr;
  EXPECT_CUDA(cuEventCreate(&event, CU_EVENT_DEFAULT));
  EXPECT_CUDA(cuEventRecord(event, stream));
  return event;
}

CUdeviceptr device_buffer(std::size_t size, std::uint8_t value) {
  CUdeviceptr address = 0;
  EXPECT_CUDA(cuMemAlloc(&address, size));
  EXPECT_CUDA(cuMemsetD8(address, value, size));
  EXPECT_CUDA(cuCtxSynchronize());
  return address;
}

Bytes read_back(CUdeviceptr address, std::size_t size) {
  Bytes bytes(size);
  EXPECT_CUDA(cuMemcpyDtoH(bytes.data(), address, size));
  return bytes;
}

bool holds_only(CUdeviceptr address, std::size_t size, std::uint8_t value) {
  return read_back(address, size) == Bytes(size, value);
}

double microseconds_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

}  // namespace plait::test
