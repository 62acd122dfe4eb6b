#include <gmock/gmock.h>

#include "tests/importers/fixtures.hpp"

namespace plait::test {
namespace {

using testing::HasSubstr;

TEST(NvidiaSmi, ReadsLinksSwitchesAndNumaNodes) {
  const auto noted = imported(fixture("nvidia-smi.txt"));
  EXPECT_EQ(wiring_of(noted.node), "0-1 nvlink x1, 0-2 nvlink x2, 1-3 nvlink x2");
  EXPECT_EQ(host_links_of(noted.node), "0 0 1 1");
  EXPECT_EQ(noted.node.gpus[1].numa_node, 0);
  EXPECT_EQ(noted.node.gpus[2].numa_node, 1);
  EXPECT_EQ(noted.node.links[1].a_to_b_gbps, 48);
  EXPECT_THAT(notes_of(noted), HasSubstr("v100 is assumed"));
  EXPECT_THAT(notes_of(noted), HasSubstr("GPU link rates are assumed"));
}

TEST(NvidiaSmi, TellsASwitchFromAMeshAndABridge) {
  const auto kind = [](int gpus, const char* cell, const char* model = "") {
    return imported(smi_matrix(gpus, cell), {.gpu_model = model}).node.links.front().kind;
  };
  EXPECT_EQ(kind(8, "NV12"), LinkKind::nvswitch);
  EXPECT_EQ(kind(3, "NV8"), LinkKind::nvswitch);
  EXPECT_EQ(kind(16, "NV6"), LinkKind::nvswitch);
  EXPECT_EQ(kind(4, "NV6", "v100"), LinkKind::nvswitch);
  EXPECT_EQ(kind(4, "NV6"), LinkKind::nvlink);
  EXPECT_EQ(kind(4, "NV4"), LinkKind::nvlink);
  const auto bridges = smi_matrix(4, [](int a, int b) { return a / 2 == b / 2 ? "NV12" : "SYS"; });
  EXPECT_EQ(wiring_of(imported(bridges).node), "0-1 nvlink x12, 2-3 nvlink x12");
}

TEST(NvidiaSmi, UsesTheNamesAndTheP2pMatrixPastedWithIt) {
  const std::string names = "GPU 0: NVIDIA L40S (UUID: GPU-1)\nGPU 1: NVIDIA L40S (UUID: GPU-2)\n";
  const auto p2p = smi_matrix(3, [](int a, int b) { return a + b == 1 ? "OK" : "CNS"; });
  const Node node = imported(names + p2p + smi_matrix(3, "SYS")).node;
  EXPECT_EQ(wiring_of(node), "0-1 pcie");
  EXPECT_EQ(node.gpus[1].model, "NVIDIA L40S");
  EXPECT_THAT(refusal(p2p), HasSubstr("lacks the links"));
}

TEST(NvidiaSmi, FindsTheNamesInABugReport) {
  for (const char* names :
       {"GPU 0: NVIDIA L40S\nGPU 1: NVIDIA L40S\n", "GPU 0,1: NVIDIA L40S\nGPU 0,1 Capability: 8.9\n",
        "|   0  NVIDIA L40S   On  |  00000000:0A:00.0 Off |\n|   1  NVIDIA L40S   Off |  00000000:0B:00.0  "
        "On |\n"}) {
    EXPECT_EQ(imported(names + smi_matrix(2, "SYS")).node.name, "2 x NVIDIA L40S") << names;
  }
  EXPECT_EQ(imported("GPU 0: is idle\n" + smi_matrix(2, "SYS")).node.gpus[0].model, "");
}

TEST(NvidiaSmi, BelievesItsLinksBeforeTheTableOfModels) {
  const auto noted = imported("GPU 0: NVIDIA H800\n" + smi_matrix(8, "NV18"));
  EXPECT_EQ(noted.node.links[0].width, 18);
  EXPECT_THAT(notes_of(noted), HasSubstr("h100 is assumed instead"));
}

TEST(NvidiaSmi, RefusesCellsThatItCannotTrust) {
  EXPECT_THAT(refusal(smi_matrix(2, "NVX")), HasSubstr("line 2: \"NVX\""));
  EXPECT_THAT(refusal(smi_matrix(2, [](int a, int) { return a == 0 ? "NV2" : "NV1"; })),
              HasSubstr("the other way"));
}

TEST(GpuModel, SetsTheRatesByAShortOrAFullName) {
  for (const char* name : {"a100", "NVIDIA A100-SXM4-80GB"}) {
    EXPECT_EQ(imported(smi_matrix(2, "NV4"), {.gpu_model = name}).node.links[0].a_to_b_gbps, 92);
  }
  const Node card = imported(smi_matrix(2, "NV4"), {.gpu_model = "NVIDIA GeForce RTX 3090"}).node;
  EXPECT_EQ(card.links[0].a_to_b_gbps, 52);
  EXPECT_EQ(imported(smi_matrix(2, "SYS"), {.gpu_model = "t4"}).node.host_links[0].to_host_gbps, 12);
}

TEST(GpuModel, IsRefusedIfUnknownOrAtOddsWithTheLinks) {
  EXPECT_THAT(refusal(smi_matrix(2, "NV4"), {.gpu_model = "RTX A1000"}), HasSubstr("choose p100, v100"));
  EXPECT_THAT(refusal(smi_matrix(8, "NV18"), {.gpu_model = "a100"}), HasSubstr("18 NVLinks"));
  EXPECT_THAT(refusal(fixture("rocm-smi.txt"), {.gpu_model = "a100"}), HasSubstr("xGMI"));
}

TEST(PcieP2p, IsOnOnlyForAKnownModelThatAllowsItOrWhenAsked) {
  const std::string pair = smi_matrix(2, "PHB");
  EXPECT_EQ(wiring_of(imported(pair).node), "");
  EXPECT_THAT(notes_of(imported(pair)), HasSubstr("assumed to be off"));
  EXPECT_EQ(wiring_of(imported(pair, {.gpu_model = "rtx4090"}).node), "");
  EXPECT_EQ(wiring_of(imported(pair, {.gpu_model = "l40s"}).node), "0-1 pcie");
  EXPECT_EQ(wiring_of(imported(pair, {.gpu_model = "l40s", .p2p = false}).node), "");
  EXPECT_EQ(wiring_of(imported(fixture("nccl.xml"), {.p2p = true}).node),
            "0-1 nvlink x3, 0-2 pcie, 1-2 nvlink x2");
}

TEST(PcieP2p, JoinsTheCardsThatNoBridgeJoins) {
  const auto noted =
      imported(smi_matrix(4, [](int a, int b) { return a % 2 == b % 2 ? "NV4" : "PHB"; }), {.p2p = true});
  EXPECT_EQ(wiring_of(noted.node), "0-1 pcie, 0-2 nvlink x4, 0-3 pcie, 1-2 pcie, 1-3 nvlink x4, 2-3 pcie");
  EXPECT_THAT(notes_of(noted), HasSubstr("PCIe P2P rates are assumed"));
}

TEST(RocmSmi, KeepsOnlyTheLinksOfNeighbours) {
  const Node node = imported(fixture("rocm-smi.txt")).node;
  EXPECT_EQ(wiring_of(node), "0-1 xgmi x4, 1-2 xgmi x1");
  EXPECT_EQ(node.links[0].a_to_b_gbps, 50);
  EXPECT_EQ(node.links[1].a_to_b_gbps, 37.5);
  EXPECT_EQ(node.gpus[0].numa_node, 2);
  EXPECT_EQ(node.gpus[3].numa_node, 5);
}

TEST(RocmSmi, RefusesAFullMeshOfGpusThatCannotFormOne) {
  const std::string mesh = "= Link Type between two GPUs =\n" + smi_matrix(8, "XGMI");
  EXPECT_EQ(imported(mesh).node.links.front().a_to_b_gbps, 48);
  EXPECT_THAT(refusal(mesh, {.gpu_model = "mi250x"}), HasSubstr("lacks the real xGMI wiring"));
}

TEST(Nccl, OrdersGpusByDeviceAndFollowsThePcieTree) {
  const Node node = imported(fixture("nccl.xml")).node;
  EXPECT_EQ(wiring_of(node), "0-1 nvlink x3, 1-2 nvlink x2");
  EXPECT_EQ(host_links_of(node), "0 0 1");
  EXPECT_EQ(node.host_link_of(0).to_host_gbps, 12);
  EXPECT_EQ(node.host_link_of(2).to_host_gbps, 6);
  EXPECT_EQ(node.gpus[2].numa_node, 1);
  EXPECT_EQ(node.name, "3 x Tesla V100-SXM2");
}

TEST(Nccl, ReadsSwitchesAndXgmi) {
  const std::string switched = replaced(fixture("nccl.xml"), "tclass=\"0x030200\"", "tclass=\"0x068000\"");
  EXPECT_EQ(wiring_of(imported(switched).node), "0-1 nvswitch x3, 0-2 nvswitch x3, 1-2 nvswitch x3");
  const std::string amd = replaced(replaced(fixture("nccl.xml"), "nvlink", "xgmi"),
                                   R"("0x10de" device="0x1db1")", R"("0x1002" device="0x740c")");
  EXPECT_EQ(wiring_of(imported(amd).node), "0-1 xgmi x3, 1-2 xgmi x2");
}

TEST(Nccl, RefusesWithTheFactThatIsMissing) {
  EXPECT_THAT(refusal(replaced(fixture("nccl.xml"), "<nvlink", "<other")), HasSubstr("lacks the NVLink"));
  EXPECT_THAT(refusal(replaced(fixture("nccl.xml"), "0000:ee", "0000:a1")), HasSubstr("lacks the far ends"));
  EXPECT_THAT(refusal("<system><cpu/></system>"), HasSubstr("lacks GPUs"));
  EXPECT_THAT(refusal(R"(<system><cpu><pci class="0x030200"/><pci class="0x030200"/></cpu></system>)"),
              HasSubstr("lacks the model and the links of its 2 GPUs"));
}

TEST(Nccl, KnowsAGpuByItsArchitectureAlone) {
  for (const char* gcn : {"908", "gfx908"}) {
    const std::string pair = R"(<system><cpu><pci busid="a"><gpu gcn="?"><xgmi target="b"/></gpu></pci>
                                <pci busid="b"><gpu gcn="?"/></pci></cpu></system>)";
    EXPECT_EQ(imported(replaced(pair, "?", gcn)).node.links.at(0).a_to_b_gbps, 34.5) << gcn;
  }
}

TEST(Hwloc, ReadsSwitchPortsAndPassesOverDisplayChipsAndIdleLinks) {
  const Node node = imported(fixture("hwloc.xml")).node;
  EXPECT_EQ(wiring_of(node), "0-1 nvswitch x12, 0-2 nvswitch x12, 1-2 nvswitch x12");
  EXPECT_EQ(host_links_of(node), "0 1 1");
  EXPECT_EQ(node.host_link_of(0).to_host_gbps, 12);
  EXPECT_EQ(node.host_link_of(2).to_host_gbps, 25);
  EXPECT_EQ(node.gpus[0].numa_node, 0);
  EXPECT_EQ(node.gpus[1].numa_node, 33);
}

TEST(Hwloc, ReadsAMeshOfEitherVendor) {
  std::string mesh =
      replaced(fixture("hwloc.xml"), "0 0 0 300000 0 0 0 300000", "1000000 100000 50000 0 100000 0 0 0");
  mesh = replaced(mesh, "0 0 0 300000 300000 300000 300000 0", "50000 0 0 0 0 0 0 0");
  EXPECT_EQ(wiring_of(imported(mesh).node), "0-1 nvlink x4, 0-2 nvlink x2");
  mesh = replaced(replaced(mesh, "NVLink", "XGMI"), "NVIDIA A100-SXM4-40GB", "MI100");
  EXPECT_EQ(wiring_of(imported(replaced(mesh, "10de:20b0", "1002:738c")).node), "0-1 xgmi, 1-2 pcie");
}

TEST(Hwloc, RefusesAMissingOrShortMatrix) {
  EXPECT_THAT(refusal(replaced(fixture("hwloc.xml"), "NVLinkBandwidth", "Other")),
              HasSubstr("lacks the NVLink"));
  EXPECT_THAT(refusal(replaced(fixture("hwloc.xml"), "300000 0 <", "<")),
              HasSubstr("14 values for 4 objects"));
}

}  // namespace
}  // namespace plait::test
