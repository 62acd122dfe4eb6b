// The problem is one implicit time step of the heat equation on a grid that is zero outside:
//   64 u - (the four neighbours of u) = source.
// Each Jacobi sweep shrinks the error at least sixteenfold, so even a huge grid is solved in a few.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plait::bench {

// Some whole rows of the grid. In memory a halo row stands above them and another below.
struct Slab {
  std::uint32_t first_row = 0;
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;

  std::size_t row_bytes() const { return columns * sizeof(double); }
  std::size_t bytes() const { return (rows + 2) * row_bytes(); }
};

// Sweeps `width` columns of a slab, from `first_column` on. `from` has a border of one cell all round, and
// `to` has none. Returns the sum of the squares of the changes.
double sweep_strip(const Slab& slab, std::uint32_t first_column, std::uint32_t width, const double* from,
                   double* to);

// The root of that sum for the whole grid in the last of so many sweeps, by one CPU and with no messages.
double serial_residual(const Slab& grid, int sweeps);

}  // namespace plait::bench
