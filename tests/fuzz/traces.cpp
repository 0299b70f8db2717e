// Traces and files of nodes, as CSV and as the JSON of Hadoop's SLS.

#include <set>

#include "tests/fuzz/property.h"
#include "tools/replay/trace.h"

namespace heddle::fuzz {
namespace {

void require_sound(const NamedResources& resources) {
  std::set<std::string_view> types;
  for (const auto& [type, amount] : resources) {
    require(amount >= 0 && amount <= kMostTraceAmount, "an amount is in range");
    require(types.insert(type).second, "a resource type is given once");
  }
  require(types.size() <= kMaxResourceTypes, "the resource types are within their limit");
  require(types.contains(kMemoryName) && types.contains(kVcoresName),
          "memory and vcores are always given");
}

// None if the trace is refused.
std::optional<size_t> containers_in(std::string_view text) {
  const auto trace = unless_refused([&] { return parse_trace("trace", text); });
  if (!trace) return std::nullopt;
  require(std::ranges::is_sorted(trace->applications, {}, &TraceApplication::submit),
          "applications are in order of submission");
  size_t containers = 0;
  for (const TraceApplication& application : trace->applications) {
    require(!application.user.empty() && !application.groups.empty(),
            "an application has a user and containers");
    for (const TraceGroup& group : application.groups) {
      require(Duration::zero() <= application.submit && application.submit <= group.submit,
              "containers are asked for once their application is submitted");
      require(group.count > 0 && group.duration >= Duration::zero() && group.used_memory_mb >= 0 &&
                  group.used_milli_vcores >= 0,
              "a group's figures are in range");
      require_sound(group.resources);
      containers += group.count;
    }
  }
  require(containers <= kMostSimulatedContainers, "the containers are within their limit");
  return containers;
}

void try_nodes(std::string_view text) {
  const auto file = unless_refused([&] { return parse_nodes("nodes", text); });
  if (!file) return;
  require(!file->nodes.empty() && file->nodes.size() <= kMostSimulatedNodes,
          "the nodes are within their limits");
  std::set<std::string_view> names;
  for (const SimulatedNode& node : file->nodes) {
    require(names.insert(node.name).second, "no two nodes have one name");
    require_sound(node.capacity);
  }
}

std::string as_saved_on_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : text) saved.append(letter == '\n' ? "\r" : "").push_back(letter);
  return saved;
}

}  // namespace

void try_input(std::string_view bytes) {
  try_nodes(bytes);
  const auto containers = containers_in(bytes);
  const bool is_plain = std::ranges::none_of(
      bytes, [](unsigned char byte) { return byte == '\r' || byte == '"' || byte >= 0x80; });
  if (!containers || !is_plain) return;
  require(containers_in(as_saved_on_windows(bytes)) == containers,
          "a byte-order mark and carriage returns change nothing");
}

}  // namespace heddle::fuzz
