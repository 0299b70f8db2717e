#include "actors/manager/scheduler/held_changes.h"

#include "actors/manager/wire_lists.h"

namespace heddle {

void HeldChanges::add(uint32_t node, wire::ContainerChange::Reader change) {
  constexpr size_t kUsualChanges = 16;
  if (changes_.empty()) changes_.reserve(kUsualChanges);
  if (change.hasDiagnostics())
    diagnostics_.emplace_back(changes_.size(), view(change.getDiagnostics()));
  changes_.push_back({change.getContainer(), change.getStartedAt(), change.getFinishedAt(), node,
                      change.getExitStatus(), change.getPhase(), change.getEvicted(),
                      change.getLostOutput()});
}

Message HeldChanges::take() {
  const HeldChanges held = std::exchange(*this, {});
  return Message::make<wire::ContainerChanges>([&](wire::ContainerChanges::Builder message) {
    auto list = message.initChanges(held.changes_.size());
    fill_list(list, held.changes_, [](const Change& change, wire::ContainerChange::Builder out) {
      out.setContainer(change.container);
      out.setStartedAt(change.started_at);
      out.setFinishedAt(change.finished_at);
      out.setNode(change.node);
      out.setExitStatus(change.exit_status);
      out.setPhase(change.phase);
      out.setEvicted(change.evicted);
      out.setLostOutput(change.lost_output);
    });
    for (const auto& [position, text] : held.diagnostics_) list[position].setDiagnostics(text);
  });
}

}  // namespace heddle
