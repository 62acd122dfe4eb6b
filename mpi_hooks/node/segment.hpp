#pragma once

#include <sys/shm.h>

#include <cstddef>
#include <memory>

namespace plait::mpi {

// Shared memory that starts as zeros and goes with its last user, however that ends. It is System V's,
// because that kind is named by one integer and takes no room in /dev/shm.
class Segment {
 public:
  // Both throw std::system_error.
  static Segment create(std::size_t size);
  static Segment attach(int id, std::size_t size);

  int id() const { return id_; }
  std::byte* data() const { return data_.get(); }

 private:
  struct Detach {
    void operator()(std::byte* data) const { shmdt(data); }
  };

  Segment(int id, void* data) : id_(id), data_(static_cast<std::byte*>(data)) {}

  int id_;
  std::unique_ptr<std::byte, Detach> data_;
};

}  // namespace plait::mpi
