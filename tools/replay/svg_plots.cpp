#include "tools/replay/svg_plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/cli/terminal.h"

namespace heddle {
namespace {

constexpr double kPlotWidth = 560;
constexpr double kPlotLeft = 62;
constexpr double kPlotRight = kPlotWidth - 22;
constexpr double kPlotTop = 16;
constexpr double kPlotBottom = 196;
constexpr double kMarksHeight = 24;
constexpr double kBarPitch = 38;

// Marks at 1, 2 or 5 times a power of ten of the unit.
PlotAxis round_axis(double most, double unit, std::string unit_name, double least_step) {
  const double rough = std::max(most / unit / 6, least_step);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double ratio = rough / power;
  const double step = unit * power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  // Hops between actors add milliseconds, which are not worth another mark.
  return {std::max(step * std::ceil(most / step - 0.01), std::max(most, step)), step, unit,
          std::move(unit_name)};
}

std::vector<double> marks_of(const PlotAxis& axis) {
  std::vector<double> marks;
  for (int mark = 0; mark * axis.step <= axis.end * 1.0001; ++mark) {
    marks.push_back(mark * axis.step);
  }
  return marks;
}

std::string mark_text(const PlotAxis& axis, double value) {
  if (value == 0) return "0";
  return fmt::format("{:.10g}{}{}", value / axis.unit, axis.unit_name.empty() ? "" : " ",
                     axis.unit_name);
}

double across(const PlotAxis& axis, double value) {
  return kPlotLeft + (kPlotRight - kPlotLeft) * value / axis.end;
}

double upward(const PlotAxis& axis, double value) {
  return kPlotBottom - (kPlotBottom - kPlotTop) * value / axis.end;
}

std::string svg_opening(std::string_view description, double height) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", kPlotWidth, height,
                     html_text(description));
}

std::string svg_text(double x, double y, std::string_view style, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style,
                     html_text(text));
}

std::string level_line(double y, std::string_view style) {
  return fmt::format(R"(<path class="{}" d="M{} {:.1f}H{}"/>)", style, kPlotLeft, y, kPlotRight);
}

std::string marks_below(const PlotAxis& axis, double line_top, double bottom) {
  std::string svg;
  for (const double mark : marks_of(axis)) {
    const double x = across(axis, mark);
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x, line_top, bottom + 4);
    svg += svg_text(x, bottom + 18, "middle", mark_text(axis, mark));
  }
  return svg;
}

// The end of a path tells most. The legends and tables have all of it.
std::string shortened(std::string_view name) {
  constexpr size_t kLongestBarName = 48;
  if (name.size() <= kLongestBarName) return std::string(name);
  return "..." + std::string(name.substr(name.size() - kLongestBarName));
}

// Steps from each value to the next, from the left or from the right.
std::string staircase(const std::vector<double>& values, const PlotAxis& amount, bool rightward) {
  const size_t parts = values.size();
  const auto edge = [&](size_t passed) {
    const double share = static_cast<double>(rightward ? passed : parts - passed);
    return kPlotLeft + (kPlotRight - kPlotLeft) * share / static_cast<double>(parts);
  };
  std::string path;
  double last = -1;
  for (size_t passed = 0; passed < parts; ++passed) {
    const double value = values[rightward ? passed : parts - 1 - passed];
    const double y = std::round(upward(amount, value) * 10) / 10;
    if (std::exchange(last, y) != y) path += fmt::format("H{:.1f}V{:.1f}", edge(passed), y);
  }
  return path + fmt::format("H{:.1f}", edge(parts));
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

PlotAxis PlotAxis::of_seconds(double most) {
  if (most >= 3 * 86400) return round_axis(most, 86400, "d", 1);
  if (most >= 3 * 3600) return round_axis(most, 3600, "h", 1);
  return most >= 600 ? round_axis(most, 60, "min", 1) : round_axis(most, 1, "s", 0.2);
}

PlotAxis PlotAxis::of_mebibytes(double most) {
  if (most >= 4 << 20) return round_axis(most, 1 << 20, "TiB", 1);
  return round_axis(most, 1024, "GiB", 0.2);
}

PlotAxis PlotAxis::of_count(double most) { return round_axis(most, 1, "", 1); }

std::string stacked_plot(std::string_view description, const std::vector<PlotSeries>& series,
                         const PlotAxis& time, const PlotAxis& amount,
                         std::optional<double> capacity) {
  std::string svg = svg_opening(description, kPlotBottom + kMarksHeight);
  for (const double mark : marks_of(amount)) {
    svg += level_line(upward(amount, mark), "grid");
    svg += svg_text(kPlotLeft - 6, upward(amount, mark) + 4, "end", mark_text(amount, mark));
  }
  svg += marks_below(time, kPlotBottom, kPlotBottom);
  std::vector<double> below(series.empty() ? 0 : series.front().values.size());
  for (size_t position = 0; position < series.size(); ++position) {
    std::vector<double> above = below;
    for (size_t part = 0; part < above.size(); ++part) above[part] += series[position].values[part];
    svg += fmt::format(R"(<path class="c{}" d="M{} {}{}{}Z"><title>{}</title></path>)", position,
                       kPlotLeft, kPlotBottom, staircase(above, amount, true),
                       staircase(below, amount, false), html_text(series[position].name));
    below = std::move(above);
  }
  if (capacity) {
    svg += level_line(upward(amount, *capacity), "capacity");
    svg += svg_text(kPlotRight, upward(amount, *capacity) - 5, "end halo", "cluster");
  }
  return svg + "</svg>";
}

std::string bar_plot(std::string_view description, const std::vector<PlotBar>& bars,
                     const PlotAxis& axis) {
  const double bottom = kBarPitch * static_cast<double>(bars.size()) + 4;
  std::string svg = svg_opening(description, bottom + kMarksHeight) + marks_below(axis, 4, bottom);
  for (size_t position = 0; position < bars.size(); ++position) {
    const PlotBar& bar = bars[position];
    const double top = kBarPitch * static_cast<double>(position);
    svg += svg_text(kPlotLeft + 3, top + 17, "name halo", shortened(bar.name));
    svg += svg_text(kPlotRight - 4, top + 17, "end halo", bar.remark);
    for (const auto& [value, style] : {std::pair(bar.pale, " pale"), {bar.solid, ""}}) {
      svg +=
          fmt::format(R"(<rect class="c{}{}" x="{}" y="{}" width="{:.1f}" height="13"/>)", position,
                      style, kPlotLeft, top + 22, std::max(across(axis, value) - kPlotLeft, 1.5));
    }
  }
  return svg + "</svg>";
}

}  // namespace heddle
