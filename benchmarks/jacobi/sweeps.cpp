#include "benchmarks/jacobi/sweeps.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace plait::bench {
namespace {

constexpr unsigned kBlocks = 1024;
constexpr unsigned kThreads = 256;

// sweep_strip's arithmetic, in the same order. It is PTX so that building needs no CUDA compiler. A thread
// walks down a column, strides to its next one, and at the end adds its squares to the sum of its place in
// the block.
constexpr const char* kPtx = R"(
.version 6.0
.target sm_60
.address_size 64
.visible .entry sweep(.param .u64 p_from, .param .u64 p_to, .param .u64 p_sums,
                      .param .u32 p_first_row, .param .u32 p_rows, .param .u32 p_columns)
{
  .reg .u64 from, to, sums, pitch, offset, at;
  .reg .u32 first_row, end_row, columns, last_column, column, row, stride, thread, block, hash;
  .reg .f64 above, cell, below, left, right, next, squares;
  .reg .pred stop, has_left, has_right;

  ld.param.u64 from, [p_from];
  ld.param.u64 to, [p_to];
  ld.param.u64 sums, [p_sums];
  ld.param.u32 first_row, [p_first_row];
  ld.param.u32 end_row, [p_rows];
  ld.param.u32 columns, [p_columns];
  cvta.to.global.u64 from, from;
  cvta.to.global.u64 to, to;
  cvta.to.global.u64 sums, sums;
  add.u32 end_row, end_row, first_row;
  sub.u32 last_column, columns, 1;
  mul.wide.u32 pitch, columns, 8;
  mov.u32 thread, %tid.x;
  mov.u32 block, %ctaid.x;
  mov.u32 stride, %ntid.x;
  mad.lo.u32 column, block, stride, thread;
  mov.u32 block, %nctaid.x;
  mul.lo.u32 stride, stride, block;
  mov.f64 squares, 0.0;

next_column:
  setp.ge.u32 stop, column, columns;
  @stop bra finish;
  setp.ne.u32 has_left, column, 0;
  setp.ne.u32 has_right, column, last_column;
  mov.f64 left, 0.0;
  mov.f64 right, 0.0;
  mul.wide.u32 offset, column, 8;
  add.u64 at, from, offset;
  ld.global.f64 above, [at];
  add.u64 at, at, pitch;
  ld.global.f64 cell, [at];
  mov.u32 row, first_row;

next_row:
  add.u64 offset, offset, pitch;
  add.u64 at, from, offset;
  @has_left ld.global.f64 left, [at+-8];
  @has_right ld.global.f64 right, [at+8];
  add.u64 at, at, pitch;
  ld.global.f64 below, [at];
  mad.lo.u32 hash, row, 7919, column;
  mul.lo.u32 hash, hash, 2654435761;
  cvt.rn.f64.u32 next, hash;
  mul.rn.f64 next, next, 0d3DF0000000000000;  // 2^-32
  add.rn.f64 next, next, above;
  add.rn.f64 next, next, below;
  add.rn.f64 next, next, left;
  add.rn.f64 next, next, right;
  mul.rn.f64 next, next, 0.015625;
  add.u64 at, to, offset;
  st.global.f64 [at], next;
  sub.rn.f64 next, next, cell;
  fma.rn.f64 squares, next, next, squares;
  mov.f64 above, cell;
  mov.f64 cell, below;
  add.u32 row, row, 1;
  setp.ge.u32 stop, row, end_row;
  @!stop bra next_row;
  add.u32 column, column, stride;
  bra next_column;

finish:
  mad.wide.u32 at, thread, 8, sums;
  red.global.add.f64 [at], squares;
  ret;
}
)";

}  // namespace

double sweep_on_host(const Slab& slab, const DeviceBuffer& from, const DeviceBuffer& to) {
  constexpr std::uint32_t kStrip = 1 << 16;
  constexpr std::size_t kCell = sizeof(double);
  std::vector<double> bordered;
  std::vector<double> next(std::size_t{slab.rows} * std::min(kStrip, slab.columns));
  double squares = 0;
  for (std::uint32_t first = 0; first < slab.columns; first += kStrip) {
    const std::uint32_t width = std::min(kStrip, slab.columns - first);
    const std::size_t left = first > 0 ? 1 : 0;
    const std::size_t right = first + width < slab.columns ? 1 : 0;
    bordered.assign(std::size_t{slab.rows + 2} * (width + 2), 0);
    for (std::size_t row = 0; row < slab.rows + 2; ++row) {
      from.read(row * slab.row_bytes() + (first - left) * kCell, &bordered[row * (width + 2) + 1 - left],
                (left + width + right) * kCell);
    }
    squares += sweep_strip(slab, first, width, bordered.data(), next.data());
    for (std::size_t row = 0; row < slab.rows; ++row) {
      to.write((row + 1) * slab.row_bytes() + first * kCell, &next[row * width], width * kCell);
    }
  }
  wait_for_gpu();
  return squares;
}

SweepKernel::SweepKernel() : sums_(kThreads * sizeof(double)) {
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, kPtx), "loading the kernel (--compute-time needs none)");
  module_.reset(module);
  check(cuModuleGetFunction(&function_, module, "sweep"), "cuModuleGetFunction");
}

double SweepKernel::operator()(Slab slab, const DeviceBuffer& from, const DeviceBuffer& to) const {
  std::array addresses{from.address(), to.address(), sums_.address()};
  std::array<void*, 6> arguments{addresses.data(), &addresses[1], &addresses[2],
                                 &slab.first_row,  &slab.rows,    &slab.columns};
  sums_.clear();
  check(cuLaunchKernel(function_, kBlocks, 1, 1, kThreads, 1, 1, 0, nullptr, arguments.data(), nullptr),
        "cuLaunchKernel");
  std::array<double, kThreads> sums{};
  sums_.read(0, sums.data(), sizeof sums);
  return std::reduce(sums.begin(), sums.end());
}

}  // namespace plait::bench
