#include "runtime/discovery/profile_store.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <thread>

#include "tests/discovery/machine.hpp"
#include "tests/support/command.hpp"

namespace plait::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class ProfileStore : public testing::Test {
 protected:
  ProfileStore() {
    set("HOME", home.path().c_str());
    set("XDG_CACHE_HOME", "");
    set("XDG_CONFIG_HOME", "");
  }
  ~ProfileStore() override {
    for (const auto& [name, value] : before_) setenv(name.c_str(), value.c_str(), 1);
  }

  void set(const char* name, const char* value) {
    const char* old = std::getenv(name);
    before_.try_emplace(name, old == nullptr ? "" : old);
    setenv(name, value, 1);
  }

  ScratchFolder home;
  Discovery here = discovery_of(three_gpus());
  Profile profile = parse_profile(read_file(kStoredProfile));
  std::string file = here.hardware + ".json";

 private:
  std::map<std::string, std::string> before_;
};

TEST_F(ProfileStore, WithoutAProfileKnowsWhatWasDiscovered) {
  const KnownNode known = know_node(here, "");
  EXPECT_EQ(known.node, here.node);
  EXPECT_EQ(known.origin, kDiscovered);
  EXPECT_THAT(known.notes, ElementsAre());
}

TEST_F(ProfileStore, AnIdenticalNodeFindsTheProfileWithoutASetting) {
  save_profile(profile, profile_destination(here.hardware, "").value_or(""));
  const KnownNode known = know_node(discovery_of(three_gpus("b")), "");
  EXPECT_EQ(known.origin, home.path() / ".cache/plait" / file);
  EXPECT_EQ(known.node.links, profile.node.links);
  EXPECT_EQ(known.node.gpus[2].uuid, "GPU-b2");
  EXPECT_EQ(known.notes, profile.notes);
  EXPECT_EQ(know_node(here, "none").node, here.node);
}

TEST_F(ProfileStore, FollowsTheXdgVariablesAndTheSetting) {
  set("XDG_CACHE_HOME", "/fast");
  set("XDG_CONFIG_HOME", "relative");
  EXPECT_THAT(
      profile_paths("key", ""),
      ElementsAre("/fast/plait/key.json", home.path() / ".config/plait/key.json", "/etc/plait/key.json"));
  EXPECT_THAT(profile_paths("key", home.path().string()), ElementsAre(home.path() / "key.json"));
  EXPECT_THAT(profile_paths("key", "new/"), ElementsAre("new/key.json"));
  EXPECT_THAT(profile_paths("key", "mine.json"), ElementsAre("mine.json"));
  EXPECT_EQ(profile_destination("key", "none"), std::nullopt);
}

TEST_F(ProfileStore, IgnoresAProfileOfOtherHardwareWithTheReason) {
  auto gpus = three_gpus();
  gpus[2].pcie_lanes = 16;
  const Discovery other = discovery_of(gpus);
  const KnownNode known = know_node(other, kStoredProfile);
  EXPECT_EQ(known.node, other.node);
  EXPECT_THAT(known.notes, ElementsAre(testing::AllOf(HasSubstr("other hardware"), HasSubstr(here.hardware),
                                                      HasSubstr(other.hardware))));
}

TEST_F(ProfileStore, GoesOnToTheNextFolderPastADamagedProfile) {
  save_profile(profile, home.path() / ".config/plait" / file);
  fs::create_directories(home.path() / ".cache/plait");
  home.write(".cache/plait/" + file, "{\"plait_pro");
  const KnownNode known = know_node(here, "");
  EXPECT_EQ(known.origin, home.path() / ".config/plait" / file);
  EXPECT_THAT(known.notes, testing::Contains(HasSubstr("cut off")));
}

TEST_F(ProfileStore, NeitherWaitsForNorReplacesWhatIsNoFile) {
  const fs::path pipe = home.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT(know_node(here, pipe.string()).notes, ElementsAre(HasSubstr("not a regular file")));
  EXPECT_THROW(save_profile(profile, pipe), BadNode);
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST_F(ProfileStore, SaysWhyANamedFileIsNotUsed) {
  EXPECT_THAT(know_node(here, (home.path() / "typo.json").string()).notes,
              ElementsAre(HasSubstr("No such file")));
  const std::string huge = home.write("huge.json", "");
  fs::resize_file(huge, 100 * kGiB);
  EXPECT_THAT(know_node(here, huge).notes, ElementsAre(HasSubstr("larger than")));
}

TEST_F(ProfileStore, AReaderNeverSeesPartOfAProfile) {
  const fs::path path = home.path() / file;
  save_profile(profile, path);
  std::atomic<int> writers = 2;
  const auto write = [&] {
    for (int round = 0; round < 30; ++round) save_profile(profile, path);
    --writers;
  };
  const std::jthread one(write);
  const std::jthread other(write);
  while (writers > 0) ASSERT_EQ(know_node(here, path.string()).origin, path);
  EXPECT_EQ(std::distance(fs::directory_iterator(home.path()), {}), 1);
}

}  // namespace
}  // namespace plait::test
