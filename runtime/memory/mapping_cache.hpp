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
// so those that nobody uses are bounded in size and in age.
class MappingCache {
 public:
  using Mapping = std::shared_ptr<const gpu::Memory>;

  MappingCache(gpu::Context& context, const Settings& settings) : context_(context), settings_(settings) {}

  // The mapping stays open for as long as the result is held. Throws gpu::Error.
  Mapping open(const Key& key);
  bool holds(const Key& key);
  void close_idle();
  void forget(const Token& owner);

 private:
  using Place = std::pair<Token, gpu::Address>;

  struct Entry {
    Mapping mapping;
    std::uint64_t size;
    std::uint64_t allocation;
    Deadline last_used;
  };

  void close_overlapping(const Key& key);
  std::vector<Mapping> trim();

  gpu::Context& context_;
  const Settings& settings_;
  std::mutex mutex_;
  std::map<Place, Entry> entries_;
};

}  // namespace plait
