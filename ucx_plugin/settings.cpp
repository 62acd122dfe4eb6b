#include "ucx_plugin/settings.hpp"

#include <plait/plait.h>

#include <string_view>

namespace plait::ucx {
namespace {

// UCX does not say whether a value is the default, so the default is one that no setting takes.
constexpr const char* kInherit = "inherit";

}  // namespace

SettingsTable::SettingsTable(const Library& ucx) {
  std::size_t offset = 0;
  for (std::size_t index = 0; const plait_setting* setting = plait_setting_at(index); ++index) {
    help_.push_back(std::string(setting->help) + "\n\"inherit\" takes PLAIT_" + setting->name +
                    ", whose default is \"" + setting->default_value + "\".");
    fields_.push_back({setting->name, kInherit, help_.back().c_str(), offset, ucx.string_parser});
    offset += sizeof(char*);
  }
  if (!ucx.version->loads_plugins) {
    // Such a UCX would warn that UCX_PLUGIN_PATH is unused. It reads a nested table without our prefix.
    nested_[0] = {"PLUGIN_PATH", "", "Has no effect before UCX 1.22.", 0, ucx.string_parser};
    fields_.push_back({"", "", nullptr, offset, ucx.table_parser});
    fields_.back().parser.arg = nested_.data();
  }
  fields_.emplace_back();
}

ucs_config_global_list_entry_t SettingsTable::entry() {
  return {.name = "Plait memory domain",
          .prefix = "PLAIT_",
          .table = fields_.data(),
          .size = fields_.size() * sizeof(char*)};
}

std::vector<std::string> settings_given(const void* config) {
  const auto* values = static_cast<const char* const*>(config);
  std::vector<std::string> given;
  for (std::size_t index = 0; const plait_setting* setting = plait_setting_at(index); ++index) {
    if (std::string_view(values[index]) != kInherit)
      given.push_back(std::string(setting->name) + '=' + values[index]);
  }
  return given;
}

}  // namespace plait::ucx
