#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Plots as inline SVG. The page's style sheet gives their colours: class cN is series N's.
namespace heddle {

// Escapes any text for use between tags or in a quoted attribute.
std::string html_text(std::string_view text);

// Runs from 0 to `end`, with a mark at each multiple of `step`.
struct PlotAxis {
  double end = 1;
  double step = 1;
  double unit = 1;  // Marks are labelled in multiples of this.
  std::string unit_name;

  static PlotAxis of_seconds(double most);
  static PlotAxis of_mebibytes(double most);
  static PlotAxis of_count(double most);
};

struct PlotSeries {
  std::string name;
  std::vector<double> values;  // Means over equal parts of the time axis.
};

// The series are stacked, so the top edge is their sum.
std::string stacked_plot(std::string_view description, const std::vector<PlotSeries>& series,
                         const PlotAxis& time, const PlotAxis& amount,
                         std::optional<double> capacity);

struct PlotBar {
  std::string name;
  double solid = 0;
  double pale = 0;  // Drawn behind it.
  std::string remark;
};

std::string bar_plot(std::string_view description, const std::vector<PlotBar>& bars,
                     const PlotAxis& axis);

}  // namespace heddle
