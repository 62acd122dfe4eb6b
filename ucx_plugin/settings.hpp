#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "ucx_plugin/library.hpp"

namespace plait::ucx {

// The memory domain's table, which has UCX_PLAIT_<NAME> for each of the runtime's settings. In the
// transport's table they would be reported as unused whenever UCX_TLS leaves the transport out.
class SettingsTable {
 public:
  explicit SettingsTable(const Library& ucx);
  SettingsTable(const SettingsTable&) = delete;
  SettingsTable& operator=(const SettingsTable&) = delete;

  // It points into this object.
  ucs_config_global_list_entry_t entry();

 private:
  std::deque<std::string> help_;
  std::vector<ucs_config_field_t> fields_;
  std::array<ucs_config_field_t, 2> nested_{};
};

// "NAME=VALUE" for each setting that the user gave to UCX. `config` was filled from that table.
std::vector<std::string> settings_given(const void* config);

}  // namespace plait::ucx
