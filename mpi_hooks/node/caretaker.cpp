#include "mpi_hooks/node/caretaker.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <system_error>

namespace plait::mpi {
namespace {

constexpr timespec kRound{0, 1'000'000};
constexpr int kIdleRounds = 100;  // before it parks, so that steady traffic pays for no wake-ups

}  // namespace

Caretaker::Caretaker(Offers& offers, PullQueue& pulls)
    : offers_(offers), pulls_(pulls), alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (alarm_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
}

Caretaker::~Caretaker() {
  stopping_ = true;
  eventfd_write(alarm_, 1);
  if (thread_.joinable()) thread_.join();
  close(alarm_);
}

void Caretaker::alert() {
  if (!thread_.joinable()) thread_ = std::thread(&Caretaker::run, this);
  alerted_ = true;
  if (parked_.exchange(false)) eventfd_write(alarm_, 1);
}

void Caretaker::sleep(const timespec* timeout) const {
  pollfd alarm{alarm_, POLLIN, 0};
  eventfd_t rings = 0;
  if (ppoll(&alarm, 1, timeout, nullptr) > 0) eventfd_read(alarm_, &rings);
}

void Caretaker::run() {
  pthread_setname_np(pthread_self(), "plait-mpi");
  for (int idle_rounds = 0; !stopping_;) {
    idle_rounds = alerted_.exchange(false) || has_work() ? 0 : idle_rounds + 1;
    if (idle_rounds >= kIdleRounds) parked_ = true;
    sleep(parked_ && !alerted_ ? nullptr : &kRound);
    parked_ = false;
    if (!pulls_.is_idle()) pulls_.progress();
    if (!offers_.is_idle()) offers_.tend();
  }
}

}  // namespace plait::mpi
