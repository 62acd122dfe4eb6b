#pragma once

#include <rdma/fi_domain.h>

#include <list>
#include <map>

#include "paths/fabric/ofi_library.hpp"

namespace plait::fabric {

class OfiPort;

// A send or receive that the provider has been given.
struct Operation : fi_context2 {
  OfiPort* port = nullptr;  // null once that is closed
  std::list<Operation>::iterator place;
  std::shared_ptr<fid_mr> registration;
  Port::Ended ended;
};

// A domain, with the one completion queue and the one table of addresses that its ports share.
class OfiNic final : public Nic, public std::enable_shared_from_this<OfiNic> {
 public:
  explicit OfiNic(Owned<fi_info> info);

  const NicFacts& facts() const override { return facts_; }
  std::unique_ptr<Port> open_port(Letterbox letterbox) override;
  bool poll() override;
  bool has_backlog() const override;
  bool may_sleep() override;
  int descriptor() const override { return descriptor_; }

 private:
  friend class OfiPort;

  void open();
  Owned<fid_cq> open_queue(fi_wait_obj wait);
  // Empty if the provider does not take it for an address.
  std::optional<fi_addr_t> address_of(const Name& name);

  Owned<fi_info> info_;
  NicFacts facts_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> table_;
  Owned<fid_cq> queue_;
  int descriptor_ = -1;
  std::uint64_t keys_ = 0;
  std::map<Name, fi_addr_t> addresses_;
  std::vector<OfiPort*> ports_;
  std::list<Operation> orphans_;  // the latest of closed ports, which the queue may still name
};

}  // namespace plait::fabric
