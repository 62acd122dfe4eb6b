#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace plait::test {

// What a library's DWARF says, by name: "type" is a structure's size, "type.member" an offset, and an
// enumerator is its value. A structure goes by its tag and by its typedefs. Empty if there is no DWARF.
std::map<std::string, std::uint64_t> read_debug_info(const std::string& library);

}  // namespace plait::test
