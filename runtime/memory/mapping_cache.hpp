#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/memory/key.hpp"
#include "runtime/settings.hpp"
#include "runtime/waiting.hpp"

namespace plait {

// Peers' allocations, mapped into one context. A mapping keeps its memory alive after the owner has freed it,
// so those that nobody uses are bounded in size and in age. Closing one can wait for every running kernel,
// so it is left to whoever answers the doorbell by calling `tidy_up`.
class MappingCache {
 public:
  using Mapping = std::shared_ptr<const gpu::Memory>;

  MappingCache(gpu::Context& context, const Settings& settings, const Doorbell& doorbell)
      : context_(context), settings_(settings), doorbell_(doorbell) {}

  // The mapping stays open for as long as the result is held. Throws gpu::Error.
  Mapping open(const Key& key);
  bool holds(const Key& key);
  void forget(const Token& owner);
  void tidy_up();

 private:
  using Place = std::pair<Token, gpu::Address>;

  struct Entry {
    Mapping mapping;
    std::uint64_t size;
    std::uint64_t allocation;
    Deadline last_used;
  };

  Mapping find_or_open(const Key& key);
  void close_retired();
  // These two need `mutex_`.
  void retire_if(const auto& test);
  void trim();

  gpu::Context& context_;
  const Settings& settings_;
  const Doorbell& doorbell_;
  std::mutex closing_mutex_;
  std::mutex mutex_;
  std::map<Place, Entry> entries_;
  std::vector<Mapping> retired_;  // to be closed when nobody uses them
};

}  // namespace plait
