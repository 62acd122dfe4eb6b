#include "tests/support/refusal.hpp"
#include "tests/tools/asking.hpp"

namespace plait::test {
namespace {

using testing::HasSubstr;

TEST(Report, ShowsWhatARunSent) {
  const ScratchFolder statistics;
  ASSERT_EQ(run_plait({"run", "--virtual", "a100x4", "--", "mpirun", "-n", "2",
                       PLAIT_BIN_DIR "/plait-bandwidth", "--gpus", "3,1", "--sizes", "1M", "-i", "1"},
                      {"PLAIT_STATS=" + statistics.path().string()})
                .status,
            0);
  const json report = answer_to({"report", "a100x4", "--stats", statistics.path(), "--json"});
  EXPECT_EQ(report.at("from"), 3);
  EXPECT_EQ(report.at("to"), 1);
  EXPECT_EQ(report.at("shares").at("direct"), 3 << 20);
  EXPECT_THAT(report.at("advice").dump(), HasSubstr("100% of the bytes went in messages under"));
}

TEST(Report, IsOnePageInWhichNamesStayText) {
  const ScratchFolder folder;
  json node = answer_to({"topo", "a100x4", "--json"});
  node["name"] = "</script><img src=x>/*PLOTLY*/";
  node["gpus"][0]["model"] = "<b onclick=x>";
  const std::string path = folder.path() / "page.html";
  ASSERT_EQ(run_plait({"report", folder.write("node.json", node.dump()), "-o", path}).status, 0);
  const std::string page = read_file(path);
  EXPECT_TRUE(page.find(R"(\u003c/script>\u003cimg src=x>/*PLOTLY*/)") != std::string::npos);
  for (const char* unwanted : {"<img src=x", "<b onclick", "<script src", "<link "})
    EXPECT_EQ(page.find(unwanted), std::string::npos) << unwanted;
  EXPECT_TRUE(page.find("plotly.js v") != std::string::npos);
}

TEST(Report, NamesAFileThatIsNotWhatItShouldBe) {
  const ScratchFolder folder;
  expect_refusal({"report", "a100x4", "--stats", folder.path()}, {"holds no file"});
  const std::string file = folder.write("other.json", R"({"bytes": 1})");
  expect_refusal({"report", "a100x4", "--stats", folder.path()}, {"other.json", "PLAIT_STATS"});
  expect_refusal({"report", "a100x4", "--breakdown", file}, {"other.json", "--breakdown"});
}

}  // namespace
}  // namespace plait::test
