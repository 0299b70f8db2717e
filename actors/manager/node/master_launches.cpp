#include "actors/manager/node/master_launches.h"

#include <fmt/core.h>

#include "messages/link/agent.capnp.h"

namespace heddle {

void MasterLaunches::begin(ContainerId id, const Message& launch, Failures& failures) {
  if (!launch.as<wire::Launch>().hasHadoopContext()) {
    failures.push_back(
        {id, fmt::format("Tasks of `heddle run` need an agent, and {} is a stock NodeManager.",
                         context_.self().name())});
  } else if (context_.send(kMasterLauncher, launch)) {
    calls_.try_emplace(id, Call{launch, LaunchRetries(context_.now())});
  } else {
    failures.push_back({id, unanswered()});
  }
}

void MasterLaunches::take_outcome(wire::LaunchOutcome::Reader outcome) {
  const auto call = calls_.find({outcome.getContainer()});
  if (call == calls_.end()) return;
  call->second.retries.take_answer(outcome.getFailure(), outcome.getRetriable(), context_.now());
}

void MasterLaunches::follow_up(Failures& failures) {
  using Step = LaunchRetries::Step;
  for (auto position = calls_.begin(); position != calls_.end();) {
    auto& [id, call] = *position;
    const Step step = call.retries.still_unlisted(context_.now());
    if (step == Step::wait ||
        (step == Step::send_again && context_.send(kMasterLauncher, call.launch))) {
      ++position;
      continue;
    }
    failures.push_back({id, step == Step::not_listed ? call.retries.failure() : unanswered()});
    position = calls_.erase(position);
  }
}

std::string MasterLaunches::unanswered() const {
  return fmt::format("The manager got no answer to its launch on {}.", context_.self().name());
}

}  // namespace heddle
