#include "runtime/memory/mapping_cache.hpp"

#include <algorithm>
#include <vector>

namespace plait {

MappingCache::Mapping MappingCache::open(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const Place place{key.owner, key.base};
  // The address alone proves nothing: it may have been freed and given out again.
  if (const auto found = entries_.find(place);
      found != entries_.end() && found->second.allocation == key.allocation) {
    found->second.last_used = WallClock::now();
    return found->second.mapping;
  }
  close_overlapping(key);
  Mapping mapping = context_.open_ipc(key.handle);
  entries_.insert_or_assign(place, Entry{mapping, key.size, key.allocation, WallClock::now()});
  trim();
  return mapping;
}

bool MappingCache::holds(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find({key.owner, key.base});
  return found != entries_.end() && found->second.allocation == key.allocation;
}

// The driver refuses a handle while any older mapping of the same addresses is open.
void MappingCache::close_overlapping(const Key& key) {
  std::erase_if(entries_, [&](const auto& item) {
    const auto& [owner, base] = item.first;
    return owner == key.owner && base < key.base + key.size && key.base < base + item.second.size;
  });
}

std::vector<MappingCache::Mapping> MappingCache::trim() {
  std::vector<Mapping> evicted;
  std::vector<decltype(entries_)::iterator> unused;
  std::uint64_t bytes = 0;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    bytes += entry->second.size;
    if (entry->second.mapping.use_count() == 1) unused.push_back(entry);
  }
  std::ranges::sort(unused, {}, [](auto entry) { return entry->second.last_used; });
  for (auto entry = unused.begin(); entry != unused.end() && bytes > settings_.mapping_cache; ++entry) {
    bytes -= (*entry)->second.size;
    evicted.push_back(std::move(entries_.extract(*entry).mapped().mapping));
  }
  return evicted;
}

// Closing can wait for every running kernel, so in these two it happens after the lock is dropped.
void MappingCache::close_idle() {
  std::vector<Mapping> closing;
  const std::scoped_lock lock(mutex_);
  const Deadline time = WallClock::now();
  std::erase_if(entries_, [&](auto& item) {
    const Entry& entry = item.second;
    const bool idle = entry.mapping.use_count() == 1 && time - entry.last_used > settings_.mapping_idle;
    if (idle) closing.push_back(entry.mapping);
    return idle;
  });
  std::ranges::move(trim(), std::back_inserter(closing));
}

void MappingCache::forget(const Token& owner) {
  std::vector<Mapping> closing;
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](auto& item) {
    if (item.first.first == owner) closing.push_back(item.second.mapping);
    return item.first.first == owner;
  });
}

}  // namespace plait
