#include "tests/actors/simulation/chaos/simulated_master.h"

#include <fmt/core.h>

namespace heddle {
namespace {

// A master that was not told of a container's end, as its node was lost while the manager was down,
// gives up on it after this long.
constexpr Duration kMastersPatience = std::chrono::seconds(30);

}  // namespace

SimulatedMaster::SimulatedMaster(Simulation& simulation, SimulatedCluster& cluster,
                                 AttemptId attempt, int32_t wanted,
                                 std::vector<std::string>& violations)
    : simulation_(simulation),
      cluster_(cluster),
      attempt_(attempt),
      wanted_(wanted),
      violations_(violations) {
  enrol();
}

void SimulatedMaster::complain(std::string_view what) {
  violations_.push_back(
      fmt::format("master {} of {} {}", attempt_.number, to_string(attempt_.application), what));
}

void SimulatedMaster::call(Message request, std::function<void(const Message&)> on_success) {
  if (!alive_) return;
  cluster_.exchange(
      "", std::move(request), [this, on_success = std::move(on_success)](const Message& answer) {
        if (answer.type() != kType<wire::Reply> || !answer.as<wire::Reply>().isRefusal()) {
          return on_success(answer);
        }
        const auto refusal = answer.as<wire::Reply>().getRefusal();
        if (refusal.getKind() == wire::RefusalKind::NOT_REGISTERED) return enrol();
        if (refusal.getKind() == wire::RefusalKind::NO_SUCH_ATTEMPT) return;
        complain(fmt::format("was refused: {}", view(refusal.getMessage())));
      });
}

void SimulatedMaster::enrol() {
  call(registration_of(attempt_), [this](const Message& terms) {
    response_id_ = 0;
    told_.reset();
    for (const auto kept : terms.as<wire::MasterRegistered>().getInherited()) {
      held_.try_emplace(kept.getId(), simulation_.now());
    }
    beat();
  });
}

void SimulatedMaster::beat() {
  std::erase_if(held_, [this](const auto& each) {
    if (simulation_.now() <= each.second + kMastersPatience) return false;
    given_up_.insert(each.first);
    return true;
  });
  if (wanted_ <= 0 && held_.empty()) {
    return call(farewell_of(attempt_, wire::FinalStatus::SUCCEEDED), [](auto) {});
  }
  AllocateCall what;
  const int32_t pending = std::clamp(wanted_, 0, 4);
  if (std::exchange(told_, pending) != pending) what.rows.push_back({pending});
  for (const auto& [id, until] : held_) {
    if (until <= simulation_.now()) what.releases.push_back(id);
  }
  what.releases.insert(what.releases.end(), given_up_.begin(), given_up_.end());
  call(allocate_of(attempt_, response_id_, what), [this](const Message& answer) {
    take(answer.as<wire::Allocation>());
    simulation_.after(Duration(simulation_.random() % 2'000'000), [this] { beat(); });
  });
}

void SimulatedMaster::take(wire::Allocation::Reader allocation) {
  response_id_ = allocation.getResponseId();
  if (std::ssize(allocation.getGranted()) > told_.value_or(0)) {
    complain("was granted more than it had asked for");
  }
  for (const auto granted : allocation.getGranted()) {
    if (!ever_granted_.insert(granted.getId()).second) complain("was granted a container twice");
    held_[granted.getId()] = simulation_.now() + Duration(simulation_.random() % 8'000'000);
    --wanted_;
    told_ = told_.value_or(0) - 1;
    if (const Manager* const signer = cluster_.manager(ContainerId{granted.getId()}.epoch())) {
      start_on_agent(cluster_, attempt_.application, signer->epoch().timestamp, granted);
    }
  }
  for (const auto kept : allocation.getInherited()) {
    held_.try_emplace(kept.getId(), simulation_.now());
  }
  for (const auto completed : allocation.getCompleted()) {
    held_.erase(completed.getId());
    given_up_.erase(completed.getId());
  }
}

}  // namespace heddle
