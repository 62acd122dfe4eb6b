#include "paths/fabric/ofi_port.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <algorithm>

namespace plait::fabric {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLetterboxes = 64;
// A provider also says "try again" for as long as it cannot connect, and may try afresh each time.
constexpr auto kLongestWait = 1s;
constexpr int kPauseDivisor = 8;
constexpr std::size_t kMostWaitingLetters = 4096;

void* descriptor_of(const Operation& operation) { return fi_mr_desc(operation.registration.get()); }

}  // namespace

OfiPort::OfiPort(std::shared_ptr<OfiNic> nic, Nic::Letterbox letterbox)
    : nic_(std::move(nic)),
      letterbox_(std::move(letterbox)),
      boxes_(letterbox_.read ? kLetterboxes : 0),
      boxes_area_{reinterpret_cast<gpu::Address>(boxes_.data()), boxes_.size() * kLetterBytes},
      endpoint_(opened<fid_ep>("fi_endpoint", [&](fid_ep** endpoint) {
        return fi_endpoint(nic_->domain_.get(), nic_->info_.get(), endpoint, nullptr);
      })) {
  const Library& library = Library::get();
  library.check(fi_ep_bind(endpoint_.get(), &nic_->table_->fid, 0), "fi_ep_bind");
  library.check(fi_ep_bind(endpoint_.get(), &nic_->queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  library.check(fi_enable(endpoint_.get()), "fi_enable");
  std::size_t size = name_.bytes.size();
  library.check(fi_getname(&endpoint_->fid, name_.bytes.data(), &size), "fi_getname");
  name_.size = static_cast<std::uint8_t>(size);
  if (!boxes_.empty()) prepare(boxes_area_);
  for (std::size_t box = 0; box < boxes_.size(); ++box) await_letter(box);
  nic_->ports_.push_back(this);
}

void OfiPort::close() {
  const auto deregister = [&] {
    for (Operation& operation : operations_) operation.registration.reset();
    registrations_.clear();
  };
  // cxi closes no endpoint to which memory is bound. Elsewhere a receive may use its memory until then.
  fid* endpoint = &endpoint_.release()->fid;
  if (fi_close(endpoint) == -FI_EBUSY) {
    deregister();
    fi_close(endpoint);
  }
  deregister();
  for (Operation& operation : operations_) {
    operation.port = nullptr;
    operation.ended = {};
  }
  nic_->orphans_.splice(nic_->orphans_.end(), operations_);
  std::erase(nic_->ports_, this);
}

const std::shared_ptr<fid_mr>& OfiPort::registration_of(const Area& area) {
  const std::pair key{area.base, area.id};
  if (const auto found = registrations_.find(key); found != registrations_.end()) {
    found->second.used = true;
    return found->second.region;
  }
  const iovec range{reinterpret_cast<void*>(area.base), area.size};
  fi_mr_attr attributes{};
  attributes.mr_iov = &range;
  attributes.iov_count = 1;
  attributes.access = FI_SEND | FI_RECV;
  attributes.requested_key = ++nic_->keys_;
  if (area.gpu) {
    attributes.iface = area.gpu->vendor == gpu::Vendor::amd ? FI_HMEM_ROCR : FI_HMEM_CUDA;
    attributes.device.cuda = area.gpu->device;
  }
  Owned<fid_mr> region = opened<fid_mr>("fi_mr_regattr", [&](fid_mr** made) {
    return fi_mr_regattr(nic_->domain_.get(), &attributes, 0, made);
  });
  if ((nic_->info_->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
    Library::get().check(fi_mr_bind(region.get(), &endpoint_->fid, 0), "fi_mr_bind");
    Library::get().check(fi_mr_enable(region.get()), "fi_mr_enable");
  }
  return registrations_.emplace(key, Registration{std::move(region), area.lasting}).first->second.region;
}

void OfiPort::forget_idle() {
  for (auto entry = registrations_.begin(); entry != registrations_.end();) {
    Registration& registration = entry->second;
    const bool idle = !std::exchange(registration.used, false) && registration.region.use_count() == 1;
    entry = idle && !registration.lasting ? registrations_.erase(entry) : std::next(entry);
  }
}

Operation& OfiPort::begin(const Area& area, Ended ended) {
  Operation& operation = operations_.emplace_back();
  operation.port = this;
  operation.place = std::prev(operations_.end());
  operation.ended = std::move(ended);
  try {
    operation.registration = registration_of(area);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): without a registration it fails in its turn
  }
  return operation;
}

void OfiPort::end(Operation& operation, std::optional<std::size_t> length) {
  const Ended ended = std::move(operation.ended);
  operations_.erase(operation.place);
  ended(length);
}

// A call that fails is made again from `retry`, so that no callback comes from within its caller.
void OfiPort::issue(Call call, Operation* operation, bool gives_up) {
  if (operation != nullptr && !operation->registration) call = [] { return -FI_EINVAL; };
  if (call() == 0 || (operation == nullptr && backlog_.size() >= kMostWaitingLetters)) return;
  const auto time = Clock::now();
  backlog_.push_back({std::move(call), operation, gives_up, time, time});
}

void OfiPort::retry() {
  if (backlog_.empty()) return;
  const auto time = Clock::now();
  for (auto waiting = backlog_.begin(); waiting != backlog_.end();) {
    const ssize_t result = waiting->next_try > time ? -FI_EAGAIN : waiting->call();
    const auto waited = time - waiting->since;
    if (result == -FI_EAGAIN && !(waiting->gives_up && waited > kLongestWait)) {
      if (waiting->next_try <= time) waiting->next_try = time + waited / kPauseDivisor;
      ++waiting;
      continue;
    }
    Operation* operation = waiting->operation;
    waiting = backlog_.erase(waiting);
    if (result != 0 && operation != nullptr) end(*operation, std::nullopt);
  }
}

void OfiPort::send(const Name& to, std::uint64_t tag, const Slice& from, Ended ended) {
  Operation& operation = begin(from.area, std::move(ended));
  issue(
      [this, &operation, tag, data = reinterpret_cast<void*>(from.address), length = from.length,
       peer = nic_->address_of(to)]() -> ssize_t {
        if (!peer) return -FI_EINVAL;
        return fi_tsend(endpoint_.get(), data, length, descriptor_of(operation), *peer, tag,
                        static_cast<fi_context2*>(&operation));
      },
      &operation, true);
}

void OfiPort::receive(std::uint64_t tag, const Slice& into, Ended ended) {
  receive_tags(tag, 0, into, std::move(ended));
}

void OfiPort::receive_tags(std::uint64_t tag, std::uint64_t ignored, const Slice& into, Ended ended) {
  Operation& operation = begin(into.area, std::move(ended));
  issue(
      [this, &operation, tag, ignored, data = reinterpret_cast<void*>(into.address), length = into.length] {
        return fi_trecv(endpoint_.get(), data, length, descriptor_of(operation), FI_ADDR_UNSPEC, tag, ignored,
                        static_cast<fi_context2*>(&operation));
      },
      &operation, false);
}

void OfiPort::post(const Name& to, std::uint64_t tag, std::span<const std::byte> bytes) {
  const auto peer = nic_->address_of(to);
  if (!peer) return;
  issue(
      [this, tag, peer, copy = std::vector(bytes.begin(), bytes.end())] {
        return fi_tinject(endpoint_.get(), copy.data(), copy.size(), *peer, tag);
      },
      nullptr, true);
}

void OfiPort::await_letter(std::size_t box) {
  const Slice into{boxes_area_, boxes_area_.base + box * kLetterBytes, kLetterBytes};
  receive_tags(kLetterTag, letterbox_.takes_every_tag ? kTagMask : 0, into,
               [this, box](std::optional<std::size_t> length) {
                 const auto letter = boxes_[box];
                 await_letter(box);
                 if (length) letterbox_.read(std::span(letter).first(std::min(*length, kLetterBytes)));
               });
}

}  // namespace plait::fabric
