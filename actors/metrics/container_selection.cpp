#include "actors/metrics/container_selection.h"

#include <algorithm>

#include "messages/message.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

bool is_victim(wire::ContainerReport::Reader container) {
  return container.hasPreemption() || (container.getState() == wire::ContainerState::COMPLETE &&
                                       container.getExitStatus() == exit_status::kPreempted);
}

bool is_found(wire::Selection::Reader selection, ApplicationId application,
              wire::ContainerReport::Reader container) {
  if (selection.getWords().size() == 0) return true;
  const std::string name =
      container_name(application, {container.getId()}, std::max(container.getAttempt(), 1U));
  return has_words(selection, {name, view(container.getNode()), view(container.getDiagnostics())});
}

}  // namespace

Selected<wire::ContainerReport::Reader> select_containers(
    wire::ContainerPage::Reader page, ApplicationId application,
    capnp::List<wire::ContainerReport>::Reader containers) {
  const auto selection = page.getSelection();
  Selected<wire::ContainerReport::Reader> selected;
  for (const auto container : containers) {
    const auto state = static_cast<uint16_t>(container.getState());
    if (!has_state(selection, state) || (page.getOnlyVictims() && !is_victim(container)) ||
        !is_found(selection, application, container)) {
      continue;
    }
    selected.add(container, selection.getSort() == wire::SortKey::STATE
                                ? SortValue{state}
                                : SortValue{0, view(container.getNode())});
  }
  return selected;
}

}  // namespace heddle
