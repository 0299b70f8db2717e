#include "tools/replay/report_page.h"

#include <fmt/format.h>

#include <filesystem>

#include "tools/replay/svg_plots.h"

namespace heddle {
namespace {

constexpr size_t kMostPlottedQueues = 8;  // As many as can be told apart by colour.
constexpr size_t kPlottedParts = 476;     // One for each unit of a plot's width.

constexpr std::string_view kReportHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root{color-scheme:light dark;--paper:#fff;--ink:#1c2330;--soft:#586174;--rule:#dde1e8;--bad:#b3261e}
@media(prefers-color-scheme:dark){
:root{--paper:#14181f;--ink:#e6e9ef;--soft:#a0a9ba;--rule:#303744;--bad:#ff9d94}}
body{font:15px/1.45 system-ui,sans-serif;background:var(--paper);color:var(--ink);
max-width:1160px;margin:0 auto;padding:24px}
h1{font-size:24px;margin:0}h2{font-size:17px;margin:0}section{margin-top:30px;min-width:0}
h1,p,li{overflow-wrap:anywhere}p{color:var(--soft);margin:2px 0 8px}b{color:var(--ink)}
.bad{color:var(--bad)}.scroll{overflow:auto;max-height:440px}
.pair{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,460px),1fr));gap:0 36px}
table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums;font-size:14px}
th,td{text-align:right;padding:4px 0 4px 12px;border-bottom:1px solid var(--rule);white-space:nowrap}
th{color:var(--soft);font-weight:500}
tr>:first-child{text-align:left;padding-left:0;white-space:normal;overflow-wrap:break-word}
.legend{display:flex;flex-wrap:wrap;gap:2px 18px;list-style:none;padding:0;margin:0 0 6px;font-size:13px}
.legend i{display:inline-block;width:11px;height:11px;margin-right:6px;background:var(--c)}
figure{margin:0}figcaption{font-weight:600}svg{display:block;width:100%;overflow:visible}
svg text{font-size:12px;fill:var(--soft)}svg .name{fill:var(--ink)}
.middle{text-anchor:middle}.end{text-anchor:end}.pale{opacity:.35}
.halo{paint-order:stroke;stroke:var(--paper);stroke-width:3px}
path,rect{fill:var(--c,none)}.grid{stroke:var(--rule)}.capacity{stroke:var(--ink);stroke-dasharray:5 4}
.c0{--c:#4585d0}.c1{--c:#e8913a}.c2{--c:#35a581}.c3{--c:#d4627f}
.c4{--c:#9479d1}.c5{--c:#c9b23a}.c6{--c:#5bbcd6}.c7{--c:#8b94a3}
</style>
)";

// The queues that share one colour.
struct PlottedQueue {
  std::string name;
  std::vector<std::string> paths;
};

// An amount that is held for a time.
struct HeldAmount {
  Duration from;
  Duration to;
  int64_t amount;
};

// The busiest queues each have a colour, and the rest share the last.
std::vector<PlottedQueue> queues_to_plot(std::span<const ReplayRun> replays) {
  std::map<std::string, double> work;
  for (const ReplayRun& replayed : replays) {
    for (const auto& [path, runs] : replayed.runs) {
      for (const LoggedRun& run : runs) {
        work[path] += to_seconds(run.ended - run.asked) * static_cast<double>(run.memory_mb);
      }
    }
  }
  std::vector<std::string> paths;
  for (const auto& [path, amount] : work) paths.push_back(path);
  PlottedQueue others;
  if (paths.size() > kMostPlottedQueues) {
    std::ranges::stable_sort(paths, {}, [&](const std::string& path) { return -work[path]; });
    others.paths.assign(paths.begin() + kMostPlottedQueues - 1, paths.end());
    others.name = fmt::format("{} other queues", others.paths.size());
    paths.resize(kMostPlottedQueues - 1);
    std::ranges::sort(paths);
  }
  std::vector<PlottedQueue> queues;
  for (const std::string& path : paths) queues.push_back({path, {path}});
  if (!others.paths.empty()) queues.push_back(std::move(others));
  return queues;
}

std::vector<LoggedRun> runs_in(const ReplayRun& replayed, const PlottedQueue& queue) {
  std::vector<LoggedRun> runs;
  for (const std::string& path : queue.paths) {
    const auto found = replayed.runs.find(path);
    if (found == replayed.runs.end()) continue;
    runs.insert(runs.end(), found->second.begin(), found->second.end());
  }
  return runs;
}

std::string html_table(const TextRows& rows) {
  std::string html = R"(<div class="scroll" tabindex="0"><table>)";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      html += fmt::format("<{0}>{1}</{0}>", &row == &rows.front() ? "th" : "td", html_text(cell));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

std::string html_section(std::string_view title, std::string_view remark, std::string_view body) {
  return fmt::format("<section><h2>{}</h2><p>{}</p>{}</section>\n", html_text(title),
                     html_text(remark), body);
}

class ReportPlots {
 public:
  ReportPlots(std::span<const ReplayRun> replays, Duration start)
      : replays_(replays), queues_(queues_to_plot(replays)), start_(start) {
    Duration end = start;
    for (const ReplayRun& replayed : replays) {
      for (const auto& [path, runs] : replayed.runs) {
        for (const LoggedRun& run : runs) end = std::max(end, run.ended);
      }
    }
    time_ = PlotAxis::of_seconds(to_seconds(end - start));
  }

  std::string use(const NamedAmount& capacity) const {
    const std::string& type = capacity.type;
    const auto held = [&](const LoggedRun& run) {
      const int64_t amount = type == kMemoryName   ? run.memory_mb
                             : type == kVcoresName ? run.vcores
                                                   : amount_of(run.group->resources, type);
      return HeldAmount{run.started, run.ended, amount};
    };
    const std::string title = type == kMemoryName   ? "Memory"
                              : type == kVcoresName ? "Vcores"
                                                    : type;
    return over_time(title + " in use", "Granted to running containers, stacked by queue.", held,
                     type == kMemoryName ? PlotAxis::of_mebibytes : PlotAxis::of_count,
                     static_cast<double>(capacity.amount));
  }

  std::string backlog() const {
    return over_time(
        "Containers waiting", "Asked for and not yet started, stacked by queue.",
        [](const LoggedRun& run) { return HeldAmount{run.asked, run.started, 1}; },
        PlotAxis::of_count, std::nullopt);
  }

  std::string waits() const {
    std::vector<std::vector<PlotBar>> bars;
    double longest = 0;
    for (const ReplayRun& replayed : replays_) {
      bars.emplace_back();
      for (const PlottedQueue& queue : queues_) {
        const WaitFigures wait = outcome_of(runs_in(replayed, queue)).wait;
        bars.back().push_back({queue.name, wait.p50_s, wait.p99_s,
                               seconds_text(wait.p50_s) + " / " + seconds_text(wait.p99_s)});
        longest = std::max(longest, wait.p99_s);
      }
    }
    std::vector<std::string> plots;
    for (const auto& each : bars) {
      plots.push_back(bar_plot("Waits by queue", each, PlotAxis::of_seconds(longest)));
    }
    return html_section("Waits by queue",
                        "Until each container's first start: median (solid) / 99th percentile.",
                        side_by_side(plots));
  }

 private:
  using Holding = std::function<HeldAmount(const LoggedRun&)>;

  std::vector<double> means_of(const std::vector<LoggedRun>& runs, const Holding& held) const {
    std::vector<double> means(kPlottedParts);
    std::vector<double> steps(kPlottedParts);  // Each counts in full in all later parts.
    const auto step = [&](Duration when, int64_t change) {
      const double at = std::max(to_seconds(when - start_) / time_.end * kPlottedParts, 0.0);
      const auto part = static_cast<size_t>(at);
      if (part >= kPlottedParts) return;
      means[part] += static_cast<double>(change) * (static_cast<double>(part + 1) - at);
      steps[part] += static_cast<double>(change);
    };
    for (const LoggedRun& run : runs) {
      const auto [from, to, amount] = held(run);
      step(from, amount);
      step(to, -amount);
    }
    double level = 0;
    for (size_t part = 0; part < kPlottedParts; ++part) {
      means[part] += level;
      level += steps[part];
    }
    return means;
  }

  std::string over_time(const std::string& title, std::string_view remark, const Holding& held,
                        PlotAxis (*axis_for)(double), std::optional<double> capacity) const {
    std::vector<std::vector<PlotSeries>> stacks;
    double peak = 0;
    for (const ReplayRun& replayed : replays_) {
      std::vector<PlotSeries>& stack = stacks.emplace_back();
      std::vector<double> totals(kPlottedParts);
      for (const PlottedQueue& queue : queues_) {
        stack.push_back({queue.name, means_of(runs_in(replayed, queue), held)});
        std::ranges::transform(totals, stack.back().values, totals.begin(), std::plus());
      }
      peak = std::max(peak, std::ranges::max(totals));
    }
    // The line of a cluster that is mostly idle would flatten the plot.
    std::string remarks(remark);
    if (capacity && *capacity > 4 * peak) {
      remarks += fmt::format(" The peak is {:.1f}% of the cluster.", peak / *capacity * 100);
      capacity.reset();
    }
    const PlotAxis amount = axis_for(std::max(peak, capacity.value_or(0)));
    std::vector<std::string> plots;
    for (const auto& stack : stacks) {
      plots.push_back(stacked_plot(title + ", by queue", stack, time_, amount, capacity));
    }
    return html_section(title, remarks, legend() + side_by_side(plots));
  }

  std::string legend() const {
    std::string html = R"(<ul class="legend">)";
    for (size_t position = 0; position < queues_.size(); ++position) {
      html += fmt::format(R"(<li><i class="c{}"></i>{}</li>)", position,
                          html_text(queues_[position].name));
    }
    return html + "</ul>";
  }

  std::string side_by_side(const std::vector<std::string>& plots) const {
    if (plots.size() == 1) return plots.front();
    std::string html = R"(<div class="pair">)";
    for (size_t position = 0; position < plots.size(); ++position) {
      html += fmt::format("<figure><figcaption>{}</figcaption>{}</figure>",
                          html_text(replays_[position].name), plots[position]);
    }
    return html + "</div>";
  }

  std::span<const ReplayRun> replays_;
  std::vector<PlottedQueue> queues_;
  Duration start_;
  PlotAxis time_;
};

NamedResources capacity_of_all(const std::vector<SimulatedNode>& nodes) {
  NamedResources total{{std::string(kMemoryName)}, {std::string(kVcoresName)}};
  for (const SimulatedNode& node : nodes) {
    for (const auto& [type, amount] : node.capacity) {
      const auto known = std::ranges::find(total, type, &NamedAmount::type);
      if (known != total.end()) {
        known->amount += amount;
      } else if (amount > 0) {
        total.push_back({type, amount});
      }
    }
  }
  return total;
}

std::string report_heading(const Trace& trace, size_t nodes, const NamedResources& capacity,
                           std::span<const ReplayRun> replays) {
  const std::string file = html_text(std::filesystem::path(trace.name).filename().string());
  std::string html = fmt::format(
      "<title>Replay of {0}</title>\n<h1>Replay of {0}</h1>\n"
      "<p>Applications: {1}. Nodes: {2}, with {3} in all. Plots begin at the first submission.</p>",
      file, trace.applications.size(), nodes, html_text(describe(capacity)));
  for (const ReplayRun& replayed : replays) {
    html += fmt::format("<p><b>Configuration{}{}:</b> {}</p>\n", replayed.name.empty() ? "" : " ",
                        html_text(replayed.name), html_text(replayed.configuration));
    for (const std::string& violation : replayed.result.violations) {
      html += fmt::format("<p class=\"bad\">Violation: {}</p>\n", html_text(violation));
    }
  }
  return html;
}

}  // namespace

std::string report_page(const Trace& trace, const std::vector<SimulatedNode>& nodes,
                        std::span<const ReplayRun> replays) {
  const NamedResources capacity = capacity_of_all(nodes);
  const ReportPlots plots(
      replays, trace.applications.empty() ? Duration{} : trace.applications.front().submit);
  std::string figures = plots.backlog() + plots.waits();
  std::string use;
  for (const NamedAmount& each : capacity) use += plots.use(each);
  const bool alone = replays.size() == 1;
  return fmt::format("{}{}<div class=\"pair\">{}{}</div>\n<div{}>{}{}</div>\n</html>\n",
                     kReportHead, report_heading(trace, nodes.size(), capacity, replays),
                     html_section("Summary", "", html_table(summary_rows(replays))),
                     html_section("Queues", "", html_table(queue_rows(replays))),
                     alone ? " class=\"pair\"" : "", use, figures);
}

}  // namespace heddle
