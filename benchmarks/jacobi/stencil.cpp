#include "benchmarks/jacobi/stencil.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace plait::bench {
namespace {

// Irregular, so that no part of a halo can stand in for another.
double source(std::uint32_t row, std::uint32_t column) {
  return (row * 7919 + column) * 2654435761U * 0x1p-32;
}

}  // namespace

double sweep_strip(const Slab& slab, std::uint32_t first_column, std::uint32_t width, const double* from,
                   double* to) {
  const std::ptrdiff_t pitch = width + 2;
  double squares = 0;
  for (std::uint32_t row = 0; row < slab.rows; ++row) {
    const double* cell = from + (row + 1) * pitch + 1;
    for (std::uint32_t column = 0; column < width; ++column, ++cell, ++to) {
      *to = (source(slab.first_row + row, first_column + column) + cell[-pitch] + cell[pitch] + cell[-1] +
             cell[1]) /
            64;
      squares += (*to - *cell) * (*to - *cell);
    }
  }
  return squares;
}

double serial_residual(const Slab& grid, int sweeps) {
  const std::size_t width = grid.columns;
  std::vector<double> bordered((grid.rows + 2) * (width + 2));
  std::vector<double> next(grid.rows * width);
  double squares = 0;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    squares = sweep_strip(grid, 0, grid.columns, bordered.data(), next.data());
    for (std::size_t row = 0; row < grid.rows; ++row) {
      std::copy_n(&next[row * width], width, &bordered[(row + 1) * (width + 2) + 1]);
    }
  }
  return std::sqrt(squares);
}

}  // namespace plait::bench
