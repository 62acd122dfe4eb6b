// Reads the topology XML that NCCL and RCCL dump, and that cloud vendors write for them.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "tools/cli/importers/gpu_models.hpp"
#include "tools/cli/importers/readers.hpp"
#include "tools/cli/importers/xml.hpp"

namespace plait::importers {
namespace {

constexpr int kMaxWidth = 72;
constexpr std::string_view kSwitchClass = "0x068000";

std::string_view hex_digits(pugi::xml_node pci, const char* name) {
  return after(attribute(pci, name), "0x");
}

std::string bus_id(pugi::xml_node element, const char* name) {
  std::string id(attribute(element, name));
  for (char& letter : id) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return id;
}

// In the order of their device numbers, where the file has them.
std::vector<pugi::xml_node> find_gpus(const pugi::xml_document& document) {
  std::vector<pugi::xml_node> gpus;
  for (const auto& match : document.select_nodes("//pci")) {
    const pugi::xml_node pci = match.node();
    // Cloud vendors' own files may give no more than the class of a GPU.
    const bool is_bare_gpu = !pci.attribute("vendor") && hex_digits(pci, "class").starts_with("0302");
    if (pci.child("gpu") || is_bare_gpu ||
        is_gpu_device(hex_digits(pci, "class"), hex_digits(pci, "vendor"))) {
      gpus.push_back(pci);
    }
  }
  std::ranges::stable_sort(
      gpus, {}, [](pugi::xml_node pci) { return pci.child("gpu").attribute("dev").as_int(Node::kMaxGpus); });
  return gpus;
}

// link_speed is "8 GT/s" or "16.0 GT/s PCIe", and empty in many virtual machines.
double raw_gbps(pugi::xml_node pci) {
  const std::string_view speed = attribute(pci, "link_speed");
  const double transfers = number_in<double>(speed.substr(0, speed.find_first_of(" G"))).value_or(0);
  return transfers * number_in<int>(attribute(pci, "link_width")).value_or(0) / 8;
}

// For a device that is newer than the table of PCI identities.
std::string_view family_of(pugi::xml_node gpu) {
  static const std::map<std::string_view, std::string_view> families{
      {"60", "p100"},    {"70", "v100"},    {"80", "a100"},   {"90", "h100"},
      {"100", "b200"},   {"103", "b300"},   {"906", "mi50"},  {"908", "mi100"},
      {"940", "mi300x"}, {"942", "mi300x"}, {"950", "mi355x"}};
  std::string_view architecture = attribute(gpu, gpu.attribute("gcn") ? "gcn" : "sm");
  if (architecture.starts_with("gfx")) architecture = architecture.substr(3, 3);
  const auto found = families.find(architecture);
  return found == families.end() ? "" : found->second;
}

// Returns the outermost PCI element around the GPU.
pugi::xml_node read_gpu(pugi::xml_node pci, GpuFacts& gpu) {
  gpu.name = pci_device_name(hex_digits(pci, "vendor"), hex_digits(pci, "device"));
  if (gpu.name.empty()) gpu.other_names = family_of(pci.child("gpu"));
  pugi::xml_node outermost = pci;
  for (const pugi::xml_node outer : ancestors_of(pci)) {
    const std::string_view name = outer.name();
    if (name == "pci") outermost = outer;
    if (name == "cpu") gpu.numa_node = number_in<int>(attribute(outer, "numaid")).value_or(-1);
  }
  // Beside a Grace CPU the PCIe link is a narrow one that carries no data.
  if (!pci.child("gpu").child("c2c")) gpu.pcie_raw_gbps = lower_known(raw_gbps(pci), raw_gbps(outermost));
  return outermost;
}

int count_of(pugi::xml_node link) {
  if (!link.attribute("count")) return 1;
  const int count = number_in<int>(attribute(link, "count")).value_or(kMaxWidth + 1);
  if (count > kMaxWidth) {
    throw BadNode(fmt::format("\"{}\" is not a count of links", printable(attribute(link, "count"))));
  }
  return count;
}

void read_links(const std::vector<pugi::xml_node>& gpus, Facts& facts) {
  std::map<std::string, int> gpu_at;
  for (int gpu = 0; gpu < facts.gpu_count(); ++gpu) gpu_at[bus_id(gpus[gpu], "busid")] = gpu;

  std::vector<int> switch_links(gpus.size());
  for (int gpu = 0; gpu < facts.gpu_count(); ++gpu) {
    for (const pugi::xml_node link : gpus[gpu].child("gpu").children()) {
      const std::string_view kind = link.name();
      if (kind != "nvlink" && kind != "xgmi") continue;
      const int count = count_of(link);
      const auto peer = gpu_at.find(bus_id(link, "target"));
      if (attribute(link, "tclass") == kSwitchClass) {
        switch_links[gpu] = std::min(switch_links[gpu] + count, kMaxWidth);
      } else if (peer == gpu_at.end() || count == 0) {
        continue;  // a link to the CPU, or to a GPU that the job did not use
      } else if (peer->second == gpu) {
        facts.lacks = "lacks the far ends of its NVLinks: they name their own GPU as the target";
      } else {
        facts.join(gpu, peer->second, kind == "xgmi" ? Wire::xgmi : Wire::nvlink, count);
      }
    }
  }
  facts.join_through_switch(switch_links);
}

}  // namespace

Facts read_nccl(std::string_view text) {
  const pugi::xml_document document = parse_xml(text, "system");
  const auto gpus = find_gpus(document);
  if (gpus.empty())
    throw BadNode("this NCCL topology lacks GPUs: no <pci> has a <gpu>, or a GPU's class and vendor");
  Facts facts(gpus.size());
  facts.amd = hex_digits(gpus.front(), "vendor") == kAmdVendor || gpus.front().child("gpu").attribute("gcn");
  facts.format = facts.amd ? "RCCL XML" : "NCCL XML";

  std::vector<pugi::xml_node> outermost(gpus.size());
  for (int gpu = 0; gpu < facts.gpu_count(); ++gpu) outermost[gpu] = read_gpu(gpus[gpu], facts.gpus[gpu]);
  share_uplinks(outermost, facts);
  read_links(gpus, facts);
  if (!document.select_node("//nvlink | //xgmi")) require_links_of_socketed_gpus(facts);
  if (!gpus.front().child("gpu") && facts.gpus.front().name.empty() && facts.gpu_count() > 1) {
    facts.lacks = fmt::format("lacks the model and the links of its {} GPUs: it lists only their PCIe slots",
                              facts.gpu_count());
  }
  return facts;
}

}  // namespace plait::importers
