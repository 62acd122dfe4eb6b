// names.json lists the names that users' scripts may hold. They may be added there, and never taken out.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "plait/plait.h"
#include "tests/support/command.hpp"

namespace plait::test {
namespace {

using Json = nlohmann::json;
using Names = std::set<std::string>;
using testing::ContainerEq;

Json promised(const char* kind) {
  return Json::parse(read_file(PLAIT_SOURCE_DIR "/tests/promises/names.json")).at(kind);
}

Names words_of(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

// What the shell offers, which it reads from --help.
Names completions(const std::string& line) {
  const std::string script = R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                                _plait "$1" "${!#}"; echo "${COMPREPLY[@]}")";
  Words command{"bash", "-c", script, PLAIT_SOURCE_DIR "/packaging/completion.bash", PLAIT_BIN_DIR "/plait"};
  if (!line.empty()) command.push_back(line);
  command.emplace_back(line.empty() ? "" : "-");
  return words_of(run(command).out);
}

// Each key with those above it, as in "gpus.name".
void collect_keys(const Json& value, const std::string& above, Names& keys) {
  if (!value.is_structured()) return;
  for (const auto& [key, inner] : value.items()) {
    if (value.is_object()) keys.insert(above + key);
    collect_keys(inner, value.is_object() ? above + key + "." : above, keys);
  }
}

TEST(Names, OfCommandsAndFlags) {
  Names commands{"--help", "--version"};
  const Json all = promised("flags");
  for (const auto& [command, flags] : all.items()) {
    commands.insert(command);
    EXPECT_THAT(completions(command), ContainerEq(words_of(flags))) << command;
  }
  EXPECT_THAT(completions(""), ContainerEq(commands));
}

TEST(Names, OfSettings) {
  Names names;
  for (std::size_t index = 0; const plait_setting* setting = plait_setting_at(index); ++index)
    names.insert(setting->name);
  EXPECT_THAT(names, ContainerEq(promised("settings").get<Names>()));
}

TEST(Names, OfSettingsAreInTheManual) {
  std::string documented;
  std::istringstream manual(read_file(PLAIT_SOURCE_DIR "/docs/settings.md"));
  for (std::string line; std::getline(manual, line);) {
    if (line.starts_with("| `PLAIT_")) documented += line + '\n';
  }
  EXPECT_EQ(documented, run_plait({"settings-table"}).out)
      << "replace the rows with what plait settings-table prints";
}

TEST(Names, OfJsonKeys) {
  const Json all = promised("keys");
  for (const auto& [command, expected] : all.items()) {
    const ScratchFolder folder;
    const Outcome outcome = run({"sh", "-c", "cd \"$0\" && " + command, folder.path()}, with_sanitizer({}));
    Names keys;
    collect_keys(Json::parse(outcome.out, nullptr, false), "", keys);
    EXPECT_THAT(keys, ContainerEq(expected.get<Names>())) << command << '\n' << outcome.err;
  }
}

}  // namespace
}  // namespace plait::test
