#include "actors/manager/node/node_applications.h"

#include "actors/manager/environment.h"

namespace heddle {
namespace {

constexpr Duration kBetweenQuestions = std::chrono::minutes(1);

}  // namespace

void NodeApplications::start_over() {
  kept_.clear();
  next_round_ = context_.now();
}

std::vector<ApplicationId> NodeApplications::ask_if_due() {
  std::vector<ApplicationId> ended;
  if (kept_.empty()) {
    next_round_.reset();
    return ended;
  }
  if (next_round_ && *next_round_ <= context_.now()) {
    next_round_.reset();
    const auto running = containers_.running_applications();
    const auto question = Message::make<wire::ContainerNews>();
    for (const ApplicationId id : kept_) {
      if (!running.contains(id) && !context_.send(address_of(id), question)) ended.push_back(id);
    }
  }
  if (!next_round_) next_round_ = context_.now() + kBetweenQuestions;
  alarm_.set_for(*next_round_);
  return ended;
}

}  // namespace heddle
