#pragma once

#include <span>

#include "tools/replay/replay.h"

// The figures of one replay, or of two side by side, as a terminal and the report both show them.
namespace heddle {

// The replay of one configuration.
struct ReplayRun {
  std::string name;           // "A" or "B"; empty if it is the only one.
  std::string configuration;  // Its folder and overrides.
  ReplayResult result;
  RunLog::ByQueue runs;
  std::map<std::string, QueueOutcome> queues;
};

// The first row has the headings.
using TextRows = std::vector<std::vector<std::string>>;

TextRows summary_rows(std::span<const ReplayRun> replays);
TextRows queue_rows(std::span<const ReplayRun> replays);

// "42.0s", "12m30s", "3h12m", "149d07h"
std::string seconds_text(double seconds);

}  // namespace heddle
