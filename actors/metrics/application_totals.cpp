#include "actors/metrics/application_totals.h"

#include "messages/application_states.h"

namespace heddle {

void ApplicationTotals::add(wire::ApplicationSummary::Reader application, int64_t sign) {
  const auto state = static_cast<size_t>(application.getState());
  by_state_.at(state) += sign;
  for (std::string path = application.getQueue(); !path.empty();) {
    Totals& totals = by_queue_[path];
    totals.by_state.at(state) += sign;
    if (!has_ended(application)) {
      const auto user = totals.live_by_user.try_emplace(application.getUser()).first;
      user->second += sign;
      if (user->second == 0) totals.live_by_user.erase(user);
    }
    if (totals.by_state == CountsByState{}) by_queue_.erase(path);
    const size_t dot = path.rfind('.');
    path.resize(dot == std::string::npos ? 0 : dot);
  }
}

int64_t ApplicationTotals::live() const {
  return by_state_[static_cast<size_t>(wire::ApplicationState::ACCEPTED)] +
         by_state_[static_cast<size_t>(wire::ApplicationState::RUNNING)];
}

const ApplicationTotals::Totals& ApplicationTotals::of(std::string_view queue) const {
  static const Totals kNone;
  const auto found = by_queue_.find(queue);
  return found == by_queue_.end() ? kNone : found->second;
}

}  // namespace heddle
