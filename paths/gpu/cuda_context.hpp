#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "paths/gpu/cuda_api.hpp"
#include "paths/gpu/driver.hpp"

namespace plait::gpu {

// A context that the application owns, and may destroy or reset at any time.
class CudaContext final : public Context, public std::enable_shared_from_this<CudaContext> {
 public:
  CudaContext(std::shared_ptr<const CudaApi> api, CUcontext handle, std::uint64_t id);

  std::uint64_t id() const override { return id_; }
  int device() const override { return device_; }
  bool alive() const override;
  const char* fatal_error() const override { return fatal_error_; }
  std::unique_ptr<Stream> make_stream() override;
  std::unique_ptr<Memory> allocate(std::size_t bytes) override;
  std::unique_ptr<Memory> pin(void* host_memory, std::size_t bytes) override;
  std::unique_ptr<Memory> map_shareable(const Descriptor& memory, std::size_t bytes) override;
  IpcHandle export_ipc(Address allocation) override;
  std::unique_ptr<Memory> open_ipc(const IpcHandle& handle) override;
  void synchronize_memory_operations(Address allocation) override;
  void see_remote_writes() override;

  const CudaApi& api() const { return *api_; }
  [[nodiscard]] CurrentContext enter() const { return {*api_, handle_}; }
  // As CudaApi::check, and remembers an error that is fatal.
  void check(CUresult result, const char* call) const;
  // For a primary context: keeps it active for as long as this lives.
  void hold();

  // For destructors. A context that died took its resources along, and their handles may be someone else's
  // now.
  template <typename Release>
  void clean_up(const Release& release) const noexcept {
    try {
      if (!alive()) return;
      const auto current = enter();
      release();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it died just now
    }
  }

 private:
  void await_legacy_stream() const;

  std::shared_ptr<const CudaApi> api_;
  CUcontext handle_;
  std::uint64_t id_;
  CUdevice device_ = 0;
  mutable std::atomic<const char*> fatal_error_ = nullptr;
  std::once_flag flagged_;
  std::once_flag held_;
  std::optional<PrimaryContext> reference_;
};

}  // namespace plait::gpu
