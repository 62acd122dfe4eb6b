#include "tools/virtual_node/core/backing.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "tools/virtual_node/core/refusal.hpp"
#include "tools/virtual_node/core/session.hpp"

namespace plait::vnode {
namespace {

constexpr const char* kName = "virtual-gpu-memory";
constexpr std::uint64_t kMagic = 0x7667'7075'6d65'6d31;

std::uint64_t host_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace

Charge::Charge(Session& session, int place, std::size_t bytes)
    : total_(place == kHost ? session.record().usage.pinned_bytes
                            : session.record().usage.device_bytes[place]),
      bytes_(bytes) {
  virtual_node_usage& usage = session.record().usage;
  std::uint64_t& peak = place == kHost ? usage.peak_pinned_bytes : usage.peak_device_bytes[place];
  total_ += bytes;
  peak = std::max(peak, total_);
}

Charge::~Charge() { total_ -= bytes_; }

std::shared_ptr<Backing> Backing::create(Session& session, int place, std::size_t size, bool exportable) {
  require(size > 0);
  require(size <= (place == kHost ? host_memory_bytes() : session.free_bytes(place)), Reason::out_of_memory);
  File file(memfd_create(kName, MFD_CLOEXEC));
  const Label label{kMagic, session.make_token(), session.record().token, size, place, exportable};
  require(file && pwrite(file.get(), &label, sizeof label, static_cast<off_t>(round_up(size, kPage))) > 0,
          Reason::out_of_memory);
  return std::make_shared<Backing>(session, std::move(file));
}

Backing::Label Backing::label_of(const File& file) {
  struct stat status{};
  Label label{};
  require(fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
          pread(file.get(), &label, sizeof label, status.st_size - static_cast<off_t>(sizeof label)) > 0 &&
          label.magic == kMagic);
  return label;
}

bool Backing::is_named_like_one(const char* link) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(link, unreadable).string().starts_with(std::string("/memfd:") + kName);
}

Backing::Backing(Session& session, File file)
    : file_(std::move(file)),
      label_(label_of(file_)),
      pages_(file_, label_.size),
      charge_(session, label_.place, label_.maker == session.record().token ? label_.size : 0) {}

}  // namespace plait::vnode
