#include "tests/ucx_plugin/debug_info.hpp"

#include <cstdlib>
#include <sstream>
#include <vector>

#include "tests/support/command.hpp"

namespace plait::test {
namespace {

struct Entry {
  std::string tag;
  std::string name;
  std::uint64_t type = 0;
  std::uint64_t number = 0;  // a size, an offset or a value, as the tag has it
  std::vector<std::uint64_t> children;
};
using Entries = std::map<std::uint64_t, Entry>;  // by their place in the section

void read_attribute(const std::string& line, Entry& entry) {
  const std::string value = line.substr(line.find_last_of(" <", line.size() - 2) + 1);
  const auto is = [&](const char* attribute) { return line.find(attribute) != std::string::npos; };
  const std::uint64_t number = std::strtoull(value.c_str(), nullptr, 0);
  if (is("DW_AT_name")) entry.name = value;
  if (is("DW_AT_type")) entry.type = number;
  if (is("DW_AT_byte_size") || is("DW_AT_data_member_location") || is("DW_AT_const_value"))
    entry.number = number;
}

Entries read_entries(const std::string& dump) {
  Entries entries;
  std::vector<std::uint64_t> path;
  std::istringstream lines(dump);
  for (std::string line; std::getline(lines, line);) {
    // " <2><1a3f>: Abbrev Number: 7 (DW_TAG_member)"
    if (line.starts_with(" <") && line.ends_with(')')) {
      path.resize(std::stoul(line.substr(2)));
      const std::uint64_t place = std::stoull(line.substr(line.find("><") + 2), nullptr, 16);
      if (!path.empty()) entries[path.back()].children.push_back(place);
      entries[place].tag = line.substr(line.rfind('('));
      path.push_back(place);
    } else if (!path.empty() && line.find("DW_AT_") != std::string::npos) {
      read_attribute(line, entries[path.back()]);
    }
  }
  return entries;
}

}  // namespace

std::map<std::string, std::uint64_t> read_debug_info(const std::string& library) {
  const Entries entries = read_entries(run({PLAIT_READELF, "--debug-dump=info", library}).out);
  std::map<std::string, std::uint64_t> facts;
  for (const auto& [place, entry] : entries) {
    if (entry.tag == "(DW_TAG_enumerator)") facts[entry.name] = entry.number;
    const Entry& type = entry.tag == "(DW_TAG_typedef)" && entry.type != 0 ? entries.at(entry.type) : entry;
    if (type.tag != "(DW_TAG_structure_type)" || type.children.empty()) continue;
    facts[entry.name] = type.number;
    for (const std::uint64_t child : type.children)
      facts[entry.name + '.' + entries.at(child).name] = entries.at(child).number;
  }
  return facts;
}

}  // namespace plait::test
