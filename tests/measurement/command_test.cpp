#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/measurement/virtual_run.hpp"

namespace plait::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// GPUs 0 and 1 share a host link.
Node three_gpus() {
  return {.name = "three",
          .gpus = {{"Tesla V100-SXM2", 0}, {"Tesla V100-SXM2", 0}, {"Tesla V100-SXM2", 1}},
          .host_links = {{11, 10, 17}, {9, 8, 14}},
          .links = {{0, 1, LinkKind::nvlink, 1, 21, 22},
                    {0, 2, LinkKind::nvlink, 1, 23, 24},
                    {1, 2, LinkKind::pcie, 0, 7, 7}}};
}

class Measure : public testing::Test {
 protected:
  fs::path cache() const { return machine.home().path() / ".cache"; }
  std::string saved(const Profile& profile) const {
    return read_file(cache() / "plait" / (profile.hardware + ".json"));
  }

  VirtualMachine machine{three_gpus()};
};

TEST_F(Measure, ShowsFiguresAndSavesAProfileThatIsThenFound) {
  const Outcome outcome = machine.run({kPlait, "measure"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("Push, GB/s"), HasSubstr("Pull, latency"), HasSubstr("0>host 1>host"),
                    HasSubstr("The host link of GPUs 0, 1: 11.0 GB/s"), Not(HasSubstr("Note"))));
  EXPECT_THAT(outcome.err,
              testing::MatchesRegex("Saved the profile as " + cache().string() + "/plait/3x-[^\n\r]*\n"));
  EXPECT_THAT(machine.run({kPlait, "topo"}).out, AllOf(HasSubstr("with the profile"), HasSubstr("NV1 21")));
}

TEST_F(Measure, PrintsEveryLegAndTrialAsJson) {
  const Outcome outcome = machine.run({kPlait, "measure", "--json"});
  const Profile profile = parse_profile(outcome.out);
  EXPECT_EQ(parse_profile(saved(profile)), profile);
  const auto json = nlohmann::json::parse(outcome.out);
  ASSERT_EQ(json.at("alone").size(), 3 * 2 + 3 * 4);
  const CopyCosts costs;
  for (const auto& leg : json.at("alone")) {
    EXPECT_NEAR(leg.at("latency_seconds").at("median").get<double>(), costs.call + costs.start, 1e-6);
    EXPECT_LT(leg.at("gbps").at("spread").get<double>(), 0.2);
  }
  const auto& trial = json.at("together").at(0);
  EXPECT_EQ(trial.at("suspect"), "host_link");
  EXPECT_EQ(trial.at("legs").at(1), nlohmann::json({{"from", 1}, {"to", nullptr}, {"by", "push"}}));
  EXPECT_NEAR(trial.at("gbps").at("median").get<double>(), 11, 0.3);
  EXPECT_NEAR(trial.at("unshared_gbps").get<double>(), 22, 0.6);
}

TEST_F(Measure, LeavesOutALinkThatDropsWritesUntilItWorksAgain) {
  const Profile broken = machine.measure({"VIRTUAL_NODE_FAULTS=drop-p2p:0-2"});
  EXPECT_EQ(broken.node.link_between(0, 2), nullptr);
  EXPECT_EQ(broken.node.links.size(), 2);
  EXPECT_THAT(broken.notes, ElementsAre(AllOf(HasSubstr("GPUs 0 and 2"), HasSubstr("wrong bytes"))));
  const Profile mended = machine.measure();
  EXPECT_EQ(mended.node.links.size(), 3);
  EXPECT_THAT(mended.notes, ElementsAre());
}

TEST_F(Measure, KeepsWhatItKnewOfHiddenGpus) {
  const Profile whole = machine.measure({"VIRTUAL_NODE_FAULTS=drop-p2p:0-1"});
  const Profile part = machine.measure({"CUDA_VISIBLE_DEVICES=2,1"});
  EXPECT_EQ(part.node.link_between(0, 1), nullptr);
  EXPECT_EQ(*part.node.link_between(0, 2), *whole.node.link_between(0, 2));
  EXPECT_EQ(part.node.gpus, whole.node.gpus);
  EXPECT_NEAR(part.node.host_link_of(2).to_host_gbps, 9, 0.2);
  EXPECT_THAT(part.notes,
              ElementsAre(HasSubstr("GPUs 0 and 1"), AllOf(HasSubstr("hidden"), HasSubstr("GPU 0"))));
}

TEST_F(Measure, WarnsWhenAGpuIsBusy) {
  const Outcome outcome = machine.run({HOLD_GPU, kPlait, "measure", "--json"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("busy"), HasSubstr("on GPU 1\n")));
  EXPECT_THAT(parse_profile(outcome.out).notes, ElementsAre(HasSubstr("other processes")));
}

TEST_F(Measure, KeepsTheOldProfileWhenTheDriverFails) {
  const Profile before = machine.measure();
  for (const auto& [fault, cause] : {std::pair{"fail-copy:0-1:9", "GPU 0 pushing to GPU 1"},
                                     {"full:2", "cannot prepare GPU 2"},
                                     {"no-pinning", "cuMemHostRegister"}}) {
    const Outcome outcome = machine.run({kPlait, "measure"}, {std::string("VIRTUAL_NODE_FAULTS=") + fault});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, AllOf(testing::MatchesRegex("plait: [^\n]*\n"), HasSubstr(cause)));
    EXPECT_EQ(parse_profile(saved(before)), before);
  }
}

TEST_F(Measure, SavesWhereItIsToldOrNowhere) {
  const std::string mine = machine.home().write("mine.json", "damaged");
  EXPECT_EQ(machine.run({kPlait, "measure"}, {"PLAIT_PROFILE=" + mine}).status, 0);
  EXPECT_EQ(parse_profile(read_file(mine)).node.gpu_count(), 3);
  EXPECT_EQ(machine.run({kPlait, "measure", "--output", "none"}).err, "");
  const Outcome blocked = machine.run({kPlait, "measure", "--output", mine + "/below.json"});
  EXPECT_EQ(blocked.status, 2);
  EXPECT_THAT(blocked.err, HasSubstr("cannot save the profile"));
  EXPECT_THAT(blocked.out, HasSubstr("Pull, GB/s"));
  EXPECT_FALSE(fs::exists(cache()));
}

TEST(MeasureOddNode, NotesP2pThatIsSlowerThanStaging) {
  Node node = three_gpus();
  node.connect({1, 2, LinkKind::pcie, 0, 7, 0.8});
  const Profile profile = VirtualMachine(node).measure();
  EXPECT_NEAR(profile.node.link_between(1, 2)->b_to_a_gbps, 0.8, 0.02);
  EXPECT_THAT(profile.notes, ElementsAre(HasSubstr("0.8 GB/s, and staging through the host 9.0")));
}

TEST(MeasureOddNode, ManagesWithOneGpu) {
  const Node node{.name = "one", .gpus = {{"NVIDIA H100"}}, .host_links = {{50, 45, 80}}};
  EXPECT_NEAR(VirtualMachine(node).measure().node.host_link_of(0).both_ways_gbps, 80, 2);
}

}  // namespace
}  // namespace plait::test
