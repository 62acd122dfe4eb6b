#include "tools/cli/importers/xml.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace plait::importers {

pugi::xml_document parse_xml(std::string_view text, std::string_view root) {
  const std::string closing = fmt::format("</{}>", root);
  const std::size_t start = text.find(fmt::format("<{}", root));
  const std::size_t end = text.find(closing, start);
  if (end == std::string_view::npos) throw BadNode(fmt::format("the XML is cut off: it lacks {}", closing));

  pugi::xml_document document;
  const auto result = document.load_buffer(&text[start], end + closing.size() - start, pugi::parse_default,
                                           pugi::encoding_utf8);
  if (!result) {
    const auto line = 1 + std::ranges::count(text.substr(0, start + result.offset), '\n');
    throw BadNode(fmt::format("line {}: the XML is damaged: {}", line, result.description()));
  }
  return document;
}

std::vector<pugi::xml_node> ancestors_of(pugi::xml_node element) {
  constexpr std::size_t kMaxDepth = 64;
  std::vector<pugi::xml_node> ancestors;
  for (auto outer = element.parent(); outer; outer = outer.parent()) {
    ancestors.push_back(outer);
    if (ancestors.size() > kMaxDepth) throw BadNode(fmt::format("the XML is nested over {} deep", kMaxDepth));
  }
  return ancestors;
}

bool is_gpu_device(std::string_view pci_class, std::string_view vendor) {
  return (pci_class.starts_with("03") || pci_class.starts_with("12")) &&
         (vendor == "10de" || vendor == kAmdVendor);
}

void share_uplinks(const std::vector<pugi::xml_node>& outermost, Facts& facts) {
  for (int gpu = 0; gpu < facts.gpu_count(); ++gpu) {
    facts.gpus[gpu].uplink =
        static_cast<int>(std::ranges::find(outermost, outermost[gpu]) - outermost.begin());
  }
  facts.shows_uplinks = true;
}

double lower_known(double one, double other) {
  return one > 0 && other > 0 ? std::min(one, other) : std::max(one, other);
}

}  // namespace plait::importers
