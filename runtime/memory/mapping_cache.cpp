#include "runtime/memory/mapping_cache.hpp"

#include <algorithm>
#include <vector>

namespace plait {

void MappingCache::retire_if(const auto& test) {
  std::erase_if(entries_, [&](const auto& item) {
    if (!test(item.first, item.second)) return false;
    retired_.push_back(item.second.mapping);
    return true;
  });
}

MappingCache::Mapping MappingCache::open(const Key& key) try {
  return find_or_open(key);
} catch (const gpu::Error&) {
  // The driver may refuse a handle while an older mapping of the same addresses is open.
  close_retired();
  return find_or_open(key);
}

MappingCache::Mapping MappingCache::find_or_open(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const Place place{key.owner, key.base};
  // The address alone proves nothing: it may have been freed and given out again.
  if (const auto found = entries_.find(place);
      found != entries_.end() && found->second.allocation == key.allocation) {
    found->second.last_used = WallClock::now();
    return found->second.mapping;
  }
  const std::size_t retired = retired_.size();
  retire_if([&](const Place& old, const Entry& entry) {
    return old.first == key.owner && old.second < key.base + key.size && key.base < old.second + entry.size;
  });
  Mapping mapping = context_.open_ipc(key.handle);
  entries_.insert_or_assign(place, Entry{mapping, key.size, key.allocation, WallClock::now()});
  trim();
  if (retired_.size() > retired) doorbell_.ring();
  return mapping;
}

bool MappingCache::holds(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find({key.owner, key.base});
  return found != entries_.end() && found->second.allocation == key.allocation;
}

void MappingCache::forget(const Token& owner) {
  const std::scoped_lock lock(mutex_);
  retire_if([&](const Place& place, const Entry&) { return place.first == owner; });
}

void MappingCache::tidy_up() {
  std::unique_lock lock(mutex_);
  retire_if([&, time = WallClock::now()](const Place&, const Entry& entry) {
    return entry.mapping.use_count() == 1 && time - entry.last_used > settings_.mapping_idle;
  });
  trim();
  lock.unlock();
  close_retired();
}

void MappingCache::trim() {
  std::vector<decltype(entries_)::iterator> unused;
  std::uint64_t bytes = 0;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    bytes += entry->second.size;
    if (entry->second.mapping.use_count() == 1) unused.push_back(entry);
  }
  if (bytes <= settings_.mapping_cache) return;
  std::ranges::sort(unused, {}, [](auto entry) { return entry->second.last_used; });
  for (auto entry = unused.begin(); entry != unused.end() && bytes > settings_.mapping_cache; ++entry) {
    bytes -= (*entry)->second.size;
    retired_.push_back(std::move(entries_.extract(*entry).mapped().mapping));
  }
}

void MappingCache::close_retired() {
  const std::scoped_lock closing(closing_mutex_);
  std::vector<Mapping> unused;  // closed after `lock` is dropped
  const std::scoped_lock lock(mutex_);
  for (Mapping& mapping : retired_) {
    if (mapping.use_count() == 1) unused.push_back(std::move(mapping));
  }
  std::erase(retired_, nullptr);
}

}  // namespace plait
