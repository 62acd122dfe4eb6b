// Draws the GPUs on a circle, their links inside it and their host links outside.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <pugixml.hpp>
#include <sstream>

#include "tools/cli/topo_views.hpp"

namespace plait::cli {
namespace {

using Point = std::complex<double>;

constexpr double kLineHeight = 20;
constexpr double kMargin = 20;
constexpr double kHostDistance = 110;
constexpr Point kGpuBox{72, 36};
constexpr Point kHostBox{104, 36};
constexpr const char* kGrey = "#6b7280";
constexpr std::array kKindColours{"#009e73", "#0072b2", "#d55e00", "#9ca3af"};

const char* colour_of(LinkKind kind) { return kKindColours.at(static_cast<std::size_t>(kind)); }

struct Stroke {
  const char* colour;
  double width;
  bool measured;
};

// Text goes in as XML text, so no name can become markup.
class Canvas {
 public:
  Canvas() : svg_(document_.append_child("svg")) {
    svg_.append_attribute("xmlns") = "http://www.w3.org/2000/svg";
    svg_.append_attribute("font-family") = "sans-serif";
    svg_.append_attribute("font-size") = 13;
    background_ = add("rect", {});
    background_.append_attribute("fill") = "white";
  }

  void line(Point from, Point to, Stroke stroke) {
    auto element = add("line", {{"x1", from.real()},
                                {"y1", from.imag()},
                                {"x2", to.real()},
                                {"y2", to.imag()},
                                {"stroke-width", stroke.width}});
    element.append_attribute("stroke") = stroke.colour;
    if (!stroke.measured) element.append_attribute("stroke-dasharray") = "10 3";
  }

  void text(Point at, const std::string& words, const char* anchor = "start") {
    auto element = add("text", {{"x", at.real()}, {"y", at.imag() + 4}});
    element.append_attribute("text-anchor") = anchor;
    element.text() = words.c_str();
  }

  void box(Point centre, Point size, const char* fill, const std::string& words) {
    const Point corner = centre - size / 2.0;
    auto element = add("rect", {{"x", corner.real()},
                                {"y", corner.imag()},
                                {"width", size.real()},
                                {"height", size.imag()},
                                {"rx", 6}});
    element.append_attribute("fill") = fill;
    element.append_attribute("stroke") = kGrey;
    text(centre, words, "middle");
  }

  std::string finish(Point size) {
    for (auto element : {svg_, background_}) set(element, {{"width", size.real()}, {"height", size.imag()}});
    svg_.append_attribute("viewBox") = fmt::format("0 0 {:.1f} {:.1f}", size.real(), size.imag()).c_str();
    std::ostringstream out;
    document_.save(out, "  ");
    return out.str();
  }

 private:
  using Numbers = std::initializer_list<std::pair<const char*, double>>;

  static pugi::xml_node set(pugi::xml_node element, Numbers numbers) {
    for (const auto& [name, value] : numbers)
      element.append_attribute(name) = fmt::format("{:.1f}", value).c_str();
    return element;
  }
  pugi::xml_node add(const char* tag, Numbers numbers) { return set(svg_.append_child(tag), numbers); }

  pugi::xml_document document_;
  pugi::xml_node svg_;
  pugi::xml_node background_;
};

struct Layout {
  explicit Layout(const Node& node)
      : gpus(node.gpu_count()),
        radius(std::max(130.0, 19.0 * gpus)),
        width(std::max(860.0, 2 * (radius + kHostDistance + kMargin) + kHostBox.real())),
        centre(width / 2, radius + kHostDistance + 3 * kMargin) {}

  // Clockwise from the top, for a GPU's index or a place between two.
  Point at(double gpu, double beyond = 0) const {
    return centre + std::polar(radius + beyond, std::numbers::pi * (2 * (gpu + 0.5) / gpus - 0.5));
  }

  int gpus;
  double radius, width;
  Point centre;
};

Stroke stroke_of(const Link& link) {
  return {colour_of(link.kind), 1.0 + std::min(link.width, 5), link.measured};
}

void draw_host_links(const Node& node, const Layout& layout, Canvas& canvas) {
  std::map<int, std::vector<int>> gpus_on;
  for (int gpu = 0; gpu < node.gpu_count(); ++gpu) gpus_on[node.gpus[gpu].host_link].push_back(gpu);
  for (const auto& [index, gpus] : gpus_on) {
    const HostLink& link = node.host_links[index];
    // A line from a GPU further round would cross the circle, so a large group gets a box for each GPU.
    const bool together = gpus.size() == 2 && gpus[1] == gpus[0] + 1 && layout.gpus > 2;
    for (const int gpu : gpus) {
      canvas.line(layout.at(gpu), layout.at(together ? gpus[0] + 0.5 : gpu, kHostDistance),
                  {kGrey, 2, link.measured});
    }
    for (const int gpu : gpus) {
      canvas.box(layout.at(together ? gpu + 0.5 : gpu, kHostDistance), kHostBox, "#f3f4f6",
                 fmt::format("host {}: {}", index, short_rate(link.to_host_gbps)));
      if (together) break;
    }
  }
}

void draw_gpu_links(const Node& node, const Layout& layout, Canvas& canvas) {
  std::map<int, Stroke> ports;
  for (const bool is_pcie : {true, false}) {  // the faint lines first, under the others
    for (const Link& link : node.links) {
      if ((link.kind == LinkKind::pcie) != is_pcie) continue;
      if (link.kind == LinkKind::nvswitch) {
        for (const int gpu : {link.a, link.b}) ports.try_emplace(gpu, stroke_of(link));
      } else {
        canvas.line(layout.at(link.a), layout.at(link.b), stroke_of(link));
      }
    }
  }
  for (const auto& [gpu, stroke] : ports) canvas.line(layout.at(gpu), layout.centre, stroke);
  if (!ports.empty()) canvas.box(layout.centre, kHostBox, "#dbeafe", "NVSwitch");
}

// A line for each kind and width of link, with its rates. Returns the place below it.
Point draw_legend(const Node& node, Point at, Canvas& canvas) {
  std::map<std::pair<LinkKind, int>, std::vector<Link>> groups;
  for (const Link& link : node.links) groups[{link.kind, link.width}].push_back(link);
  for (const auto& [key, links] : groups) {
    const auto [slowest, fastest] = std::ranges::minmax(links, {}, &Link::a_to_b_gbps);
    const std::string low = short_rate(slowest.a_to_b_gbps);
    const std::string high = short_rate(fastest.a_to_b_gbps);
    canvas.line(at, at + 36.0, stroke_of(fastest));
    canvas.text(at + 46.0, fmt::format("{}{}: {} GB/s", name_of(key.first),
                                       key.second > 0 ? fmt::format(" x{}", key.second) : "",
                                       low == high ? low : fmt::format("{} to {}", low, high)));
    at += Point(0, kLineHeight);
  }
  return at;
}

Point draw_wrapped(std::string_view sentence, Point at, Canvas& canvas) {
  constexpr std::size_t kColumns = 115;
  while (!sentence.empty()) {
    const std::size_t end =
        sentence.size() > kColumns ? sentence.rfind(' ', kColumns) : std::string_view::npos;
    canvas.text(at, std::string(sentence.substr(0, end)));
    sentence = end == std::string_view::npos ? "" : sentence.substr(end + 1);
    at += Point(0, kLineHeight);
  }
  return at;
}

}  // namespace

std::string topo_svg(const importers::NotedNode& noted) {
  const Node& node = noted.node;
  const Layout layout(node);
  Canvas canvas;
  canvas.text({kMargin, kMargin}, node.name);
  draw_host_links(node, layout, canvas);
  draw_gpu_links(node, layout, canvas);
  for (int gpu = 0; gpu < node.gpu_count(); ++gpu)
    canvas.box(layout.at(gpu), kGpuBox, "#fef3c7", fmt::format("GPU{}", gpu));

  Point at = draw_legend(node, {kMargin, 2 * layout.centre.imag() - kMargin}, canvas);
  at = draw_wrapped(
      "Boxes with the same host number are one link, with its GB/s to the host. Dashed links have assumed "
      "rates.",
      at, canvas);
  for (const std::string& note : noted.notes) at = draw_wrapped(note, at, canvas);
  return canvas.finish({layout.width, at.imag()});
}

}  // namespace plait::cli
