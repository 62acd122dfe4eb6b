#include "tests/install/tree.hpp"

namespace plait::test {

void InstalledTree::SetUp() {
  if (!std::string_view(PLAIT_SANITIZE).empty())
    GTEST_SKIP() << "other programs cannot link a sanitized build";
  const auto first = scratch_.path() / "first";
  const Outcome installed = run({PLAIT_CMAKE, "--install", PLAIT_BUILD_DIR, "--prefix", first});
  ASSERT_EQ(installed.status, 0) << installed.err;
  std::filesystem::rename(first, prefix_);
}

std::string InstalledTree::shell(const std::string& script) const {
  const Outcome outcome =
      run({"bash", "-ec", "cd \"$0\"; PATH=$prefix/bin:$PATH\n" + script, scratch_.path()},
          {"prefix=" + prefix_.string(), "UCX_NET_DEVICES=lo", "OMPI_MCA_btl=^ofi", "LIBRARY_PATH="});
  EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.out << outcome.err;
  return outcome.out + outcome.err;
}

}  // namespace plait::test
