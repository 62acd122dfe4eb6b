#pragma once

#include <rdma/fi_endpoint.h>

#include <chrono>

#include "paths/fabric/ofi_nic.hpp"

namespace plait::fabric {

// An endpoint, with the memory that is registered for it.
class OfiPort final : public Port {
 public:
  OfiPort(std::shared_ptr<OfiNic> nic, Nic::Letterbox letterbox);
  ~OfiPort() override { close(); }
  OfiPort(const OfiPort&) = delete;
  OfiPort& operator=(const OfiPort&) = delete;

  const Name& name() const override { return name_; }
  void prepare(const Area& area) override { registration_of(area); }
  void forget_idle() override;
  void send(const Name& to, std::uint64_t tag, const Slice& from, Ended ended) override;
  void receive(std::uint64_t tag, const Slice& into, Ended ended) override;
  void post(const Name& to, std::uint64_t tag, std::span<const std::byte> bytes) override;

  // For the NIC.
  void end(Operation& operation, std::optional<std::size_t> length);
  void retry();
  bool has_backlog() const { return !backlog_.empty(); }

 private:
  using Clock = std::chrono::steady_clock;
  using Call = std::function<ssize_t()>;

  // A call that the provider has not taken yet.
  struct Waiting {
    Call call;
    Operation* operation;  // null for a letter
    bool gives_up;
    Clock::time_point since;
    Clock::time_point next_try;
  };

  struct Registration {
    std::shared_ptr<fid_mr> region;
    bool lasting;
    bool used = true;
  };

  void close();
  const std::shared_ptr<fid_mr>& registration_of(const Area& area);
  Operation& begin(const Area& area, Ended ended);
  void issue(Call call, Operation* operation, bool gives_up);
  void receive_tags(std::uint64_t tag, std::uint64_t ignored, const Slice& into, Ended ended);
  void await_letter(std::size_t box);

  std::shared_ptr<OfiNic> nic_;
  Nic::Letterbox letterbox_;
  std::vector<std::array<std::byte, kLetterBytes>> boxes_;
  Area boxes_area_;
  Owned<fid_ep> endpoint_;
  Name name_;
  std::map<std::pair<gpu::Address, std::uint64_t>, Registration> registrations_;
  std::list<Operation> operations_;
  std::list<Waiting> backlog_;
};

}  // namespace plait::fabric
