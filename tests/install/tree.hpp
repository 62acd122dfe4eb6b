#pragma once

#include <gtest/gtest.h>

#include "tests/support/command.hpp"

namespace plait::test {

// Plait as installed in one folder and then moved to another, which has a space in its name.
class InstalledTree : public testing::Test {
 protected:
  void SetUp() override;

  // What a shell script prints. It runs in the scratch folder with the tree as $prefix, and must succeed.
  std::string shell(const std::string& script) const;

  ScratchFolder scratch_;
  std::filesystem::path prefix_ = scratch_.path() / "moved here";
};

}  // namespace plait::test
