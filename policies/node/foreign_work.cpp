#include "policies/node/foreign_work.h"

#include <fmt/core.h>

#include <algorithm>

#include "policies/config/keys/node_keys.h"
#include "policies/model/setting_text.h"

namespace heddle {

void ForeignWork::set_consent(const std::vector<std::string>& names) {
  consent_ = std::ranges::any_of(names, [this](const std::string& entry) {
    const std::string name = lower_case(entry);
    return name == "*" || name == lower_case(node_) || name == lower_case(host_);
  });
}

bool ForeignWork::take_running(std::vector<FullContainerId> running) {
  std::ranges::sort(running);
  if (running == running_) return false;
  running_ = std::move(running);
  for (const FullContainerId& id : running_) applications_.insert(id.application);
  return true;
}

bool ForeignWork::runs(ApplicationId id) const {
  return std::ranges::binary_search(running_, id, {}, &FullContainerId::application);
}

void ForeignWork::end_application(ApplicationId id) {
  if (!runs(id) && applications_.erase(id) != 0) ended_.push_back(id);
}

ForeignWork::Orders ForeignWork::take_orders() {
  if (!consent_) return {.ended = std::exchange(ended_, {})};
  for (const ApplicationId id : std::set(applications_)) end_application(id);
  return {running_, std::exchange(ended_, {})};
}

std::string ForeignWork::explanation() const {
  const FullContainerId& first = running_.front();
  const std::string name = container_name(first.application, first.container, first.attempt);
  const std::string what =
      running_.size() == 1
          ? fmt::format("a container that YARN started ({})", name)
          : fmt::format("{} containers that YARN started ({} among them)", running_.size(), name);
  if (consent_)
    return fmt::format("It is stopping {}, as {} allows.", what, keys::kStopForeignContainersOn);
  return fmt::format("It waits for the end of {}. To stop waiting, add {} to {} and reload.", what,
                     host_, keys::kStopForeignContainersOn);
}

}  // namespace heddle
