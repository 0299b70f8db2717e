#include "actors/manager/scheduler/late_nodes.h"

#include <fmt/core.h>

namespace heddle {

LateNodes::LateNodes(KnownNodes known, const ManagerOptions& options, Time now)
    : unannounced_(known.size()) {
  for (auto& [name, node] : known) {
    Wait& wait = waits_[node.kind];
    wait.deadline =
        now + (node.kind == NodeKind::stock ? options.stock_recovery_wait : options.recovery_wait);
    ++wait.nodes;
    nodes_.emplace(name, Late{std::move(node)});
  }
}

std::span<const Container> LateNodes::announce(std::string_view node) {
  const auto late = nodes_.find(node);
  if (late == nodes_.end() || std::exchange(late->second.announced, true)) return {};
  --unannounced_;
  return late->second.known.containers;
}

std::vector<Container> LateNodes::remove(std::string_view node) {
  const auto position = nodes_.find(node);
  if (position == nodes_.end()) return {};
  Late late = std::move(nodes_.extract(position).mapped());
  const auto wait = waits_.find(late.known.kind);
  if (wait != waits_.end() && --wait->second.nodes == 0) waits_.erase(wait);
  if (late.announced) return std::move(late.known.containers);
  --unannounced_;
  return {};
}

Time LateNodes::next_deadline() const {
  Time next = Time::max();
  for (const auto& [kind, wait] : waits_) next = std::min(next, wait.deadline);
  return next;
}

std::vector<std::string> LateNodes::give_up(Time now) {
  std::vector<std::string> sentences;
  std::erase_if(waits_, [&](const auto& entry) {
    if (now < entry.second.deadline) return false;
    const auto example = std::ranges::find(nodes_, entry.first,
                                           [](const auto& node) { return node.second.known.kind; });
    sentences.push_back(fmt::format("{} known nodes have not reported, {} among them; going on",
                                    entry.second.nodes, example->first));
    return true;
  });
  return sentences;
}

}  // namespace heddle
