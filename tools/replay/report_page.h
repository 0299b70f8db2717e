#pragma once

#include "tools/replay/replay_tables.h"

namespace heddle {

// One HTML page that loads nothing and has no script. Two replays are plotted side by side, on
// the same scales.
std::string report_page(const Trace& trace, const std::vector<SimulatedNode>& nodes,
                        std::span<const ReplayRun> replays);

}  // namespace heddle
