#pragma once

#include <memory>

#include "tools/virtual_node/core/system.hpp"

namespace plait::vnode {

class Session;

// Counts bytes of a GPU, or pinned bytes for kHost, against this process for as long as it lives.
class Charge {
 public:
  Charge(Session& session, int place, std::size_t bytes);
  ~Charge();
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;

 private:
  std::uint64_t& total_;
  std::size_t bytes_;
};

// The pages of an allocation: a memfd, mapped where only the driver looks. Its last page says what it is, so
// a descriptor is all that another process needs.
class Backing {
 public:
  struct Label {
    std::uint64_t magic;
    std::uint64_t token;  // unique on the node
    std::uint64_t maker;  // a process's token
    std::size_t size;
    int place;  // a GPU or kHost
    bool exportable;
  };

  // These throw Refusal.
  static std::shared_ptr<Backing> create(Session& session, int place, std::size_t size,
                                         bool exportable = false);
  static Label label_of(const File& file);
  static bool is_named_like_one(const char* link);
  Backing(Session& session, File file);

  const Label& label() const { return label_; }
  const File& file() const { return file_; }
  std::byte* data() const { return pages_.data(); }

 private:
  File file_;
  Label label_;
  Mapping pages_;
  Charge charge_;
};

}  // namespace plait::vnode
