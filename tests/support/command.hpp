#pragma once

#include "tools/cli/process.hpp"

namespace plait::test {

// NOLINTBEGIN(misc-unused-using-decls)
using cli::operator+;
using cli::Outcome;
using cli::read_file;
using cli::run;
using cli::ScratchFolder;
using cli::Words;
// NOLINTEND(misc-unused-using-decls)

// Runs the built `plait`.
Outcome run_plait(const Words& arguments, const Words& variables = {});

}  // namespace plait::test
