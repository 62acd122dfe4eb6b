// The virtual node judges every figure, so these hold it to rates worked out by hand. Its time is logical,
// and the machine's load changes none of them.
#include <nlohmann/json.hpp>

#include "scheduler/builtin_nodes.hpp"
#include "scheduler/node_json.hpp"
#include "tests/virtual_node/support.hpp"
#include "tools/virtual_node/inspect.h"

namespace plait::test {
namespace {

constexpr int kHost = VIRTUAL_NODE_HOST;
constexpr std::size_t kSize = 8 * kMiB;
constexpr double kA100Link = 93.5;

struct Copy {
  int issuer;
  int from;
  int to;
  std::size_t bytes = kSize;
};

CUdeviceptr buffer_at(int place, const Copy& copy) {
  CUdeviceptr address = 0;
  CUcontext owner = use_device(place == kHost ? copy.issuer : place);
  EXPECT_CUDA(place == kHost ? cuMemAllocHost(reinterpret_cast<void**>(&address), copy.bytes)
                             : cuMemAlloc(&address, copy.bytes));
  use_device(copy.issuer);
  cuCtxEnablePeerAccess(owner, 0);  // refused where there is no link, or no need
  return address;
}

// Issues the copies at once, each on a stream of its own. A rate is a copy's bytes over the time to its end.
std::vector<double> rates_of(const std::vector<Copy>& copies) {
  std::vector<std::tuple<CUdeviceptr, CUdeviceptr, CUstream>> prepared;
  for (const Copy& copy : copies) {
    const CUdeviceptr from = buffer_at(copy.from, copy);
    const CUdeviceptr to = buffer_at(copy.to, copy);
    prepared.emplace_back(to, from, new_stream());
  }
  CUevent start = record_event(std::get<CUstream>(prepared.back()));
  std::vector<CUevent> ends;
  for (const auto& [to, from, stream] : prepared) {
    const Copy& copy = copies[ends.size()];
    use_device(copy.issuer);
    EXPECT_CUDA(cuMemcpyAsync(to, from, copy.bytes, stream));
    ends.push_back(record_event(stream));
  }
  std::vector<double> rates;
  for (CUevent end : ends) {
    float milliseconds = 0;
    EXPECT_CUDA(cuEventSynchronize(end));
    EXPECT_CUDA(cuEventElapsedTime(&milliseconds, start, end));
    rates.push_back(static_cast<double>(copies[rates.size()].bytes) / (milliseconds * 1e6));
  }
  return rates;
}

// With calls and start-up free, the links alone decide.
Node without_costs(const char* name) {
  Node node = *builtin_node(name);
  node.costs = {1e-9, 1e-9, 1e-9, 1e-9};
  return node;
}

void expect_rates(
    const Node& node, const std::vector<Copy>& copies, const std::vector<double>& expected,
    const std::function<void()>& before = [] {}) {
  const Child child({"VIRTUAL_NODE=" + node_to_json(node).dump()}, [&] {
    before();
    const std::vector<double> rates = rates_of(copies);
    for (std::size_t i = 0; i < rates.size(); ++i) {
      EXPECT_NEAR(rates[i], expected.at(i), 0.02 * expected[i]) << "copy " << i << " on " << node.name;
    }
  });
}

void expect_rates(const char* name, const std::vector<Copy>& copies, const std::vector<double>& expected) {
  expect_rates(without_costs(name), copies, expected);
}

TEST(Judge, ACopyPaysForItsCallItsStartAndItsBytes) {
  constexpr double kNanoseconds = 2400 + 3000 + kMiB / kA100Link;
  expect_rates(*builtin_node("a100x4"), {{0, 0, 1, kMiB}}, {kMiB / kNanoseconds});
}

TEST(Judge, CopiesOnOneLinkSplitItsRate) {
  expect_rates("a100x4", {{0, 0, 1}, {1, 0, 1}}, {kA100Link / 2, kA100Link / 2});
}

TEST(Judge, ACopyTakesTheWholeLinkOnceTheOtherEnds) {
  expect_rates("a100x4", {{0, 0, 1}, {1, 0, 1, 3 * kSize}}, {kA100Link / 2, kA100Link * 3 / 4});
}

TEST(Judge, DisjointLinksAndOppositeDirectionsShareNothing) {
  expect_rates("a100x4", {{0, 0, 1}, {1, 1, 0}, {0, 0, 2}, {0, 0, kHost}},
               {kA100Link, kA100Link, kA100Link, 25});
}

TEST(Judge, APullThroughAThirdGpuPaysForBothLegs) {
  const Copy through{2, 0, 1};
  expect_rates("a100x4", {through, {0, 0, 2}}, {kA100Link / 2, kA100Link / 2});
  expect_rates("a100x4", {through, {1, 2, 1}}, {kA100Link / 2, kA100Link / 2});
  expect_rates("a100x4", {through, {0, 0, 1}}, {kA100Link, kA100Link});
  expect_rates("dgx1v", {{0, 2, 3}, {2, 2, 3}}, {24.15, 48.3});
}

TEST(Judge, AnEngineServesItsCopiesInOrder) {
  expect_rates("a100x4", {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}, {kA100Link, kA100Link / 2, kA100Link / 3});
}

TEST(Judge, PushAndPullShareAnEngineUnlessEnginesAreDuplex) {
  expect_rates("a100x4", {{0, 0, 1}, {0, 1, 0}}, {kA100Link, kA100Link / 2});
  expect_rates("a100x4-duplex", {{0, 0, 1}, {0, 1, 0}}, {kA100Link, kA100Link});
}

TEST(Judge, ASwitchHasOnePortAndOneEngineForAllPeers) {
  expect_rates("h800x8", {{1, 0, 1}, {2, 0, 2}, {3, 3, 4}}, {86, 86, 172});
  expect_rates("h800x8", {{0, 0, 1}, {0, 2, 0}}, {172, 86});
}

TEST(Judge, AHostLinkHasATwoWayTotal) {
  expect_rates("a100x4", {{0, 0, kHost}, {0, kHost, 0}, {1, kHost, 1}}, {19, 19, 25});
}

TEST(Judge, GpusBehindOnePcieSwitchShareItsUplink) {
  expect_rates("v100x4", {{0, 0, kHost}, {1, 1, kHost}, {2, 2, kHost}}, {6, 6, 12});
}

TEST(Judge, WhatASlowCopyLeavesGoesToTheOthers) {
  expect_rates("a100x4", {{1, 0, kHost}, {0, 0, 1}}, {25, kA100Link - 25});
}

TEST(Judge, WithNoP2pACopyCrossesBothHostLinks) {
  expect_rates("rtx4090x4", {{0, 0, 1}, {1, kHost, 1}}, {12.5, 12.5});
}

TEST(Judge, PcieP2pTakesTheEngineThatCopiesToTheHost) {
  Node node = without_costs("rtx4090x4");
  node.connect({0, 1, LinkKind::pcie, 0, 20, 20});
  expect_rates(node, {{0, 0, 1}, {0, 0, kHost}}, {20, 1 / (1 / 20.0 + 1 / 25.0)});
}

TEST(Judge, ACopyLimitHoldsBackTheCopiesBeyondIt) {
  Node node = without_costs("a100x4");
  node.gpus[0].copy_limit = 2;
  expect_rates(node, {{0, 0, 1}, {0, 0, 2}, {0, 0, 3}}, {kA100Link, kA100Link, kA100Link / 2});
}

TEST(Judge, ALinkFactorSlowsThatLinkAlone) {
  expect_rates(without_costs("a100x4"), {{0, 0, 1}, {1, 1, 0}, {0, 0, 2}},
               {kA100Link / 4, kA100Link / 4, kA100Link},
               [] { EXPECT_EQ(virtual_node_set_link_factor(0, 1, 0.25), 0); });
}

}  // namespace
}  // namespace plait::test
