#include "actors/manager/node/node_relay.h"

#include <absl/container/btree_map.h>
#include <absl/container/inlined_vector.h>
#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/wire_lists.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr Duration kBetweenReminders = std::chrono::minutes(1);

Message stop_message(wire::Assignment::Reader assignment, const StopReason& reason) {
  return Message::make<wire::Stop>([&](auto stop) {
    write_stop(from_wire(assignment.getApplication()), {assignment.getContainer()}, reason, stop);
  });
}

Message news_of(std::span<const Message> statuses) {
  return Message::make<wire::ContainerNews>([&](wire::ContainerNews::Builder out) {
    fill_bodies<wire::ContainerStatus>(out.initContainers(statuses.size()), statuses);
  });
}

}  // namespace

// Whether an order can go to the node now. If not, the application is told that the container is
// lost, or gets a NodeReady later.
bool NodeRelay::can_relay(const Address& application, uint64_t container, uint64_t generation) {
  if (membership_.stored() && (!membership_.member() || generation != membership_.generation())) {
    context_.send(application, Message::make<wire::ContainerNews>([&](auto news) {
                    auto status = news.initContainers(1)[0];
                    const StopReason reason = lost_with(context_.self().name());
                    status.initAssignment().setContainer(container);
                    status.setPhase(wire::ContainerStatus::Phase::FINISHED);
                    status.setExitStatus(reason.exit_status);
                    status.setDiagnostics(reason.diagnostics);
                  }));
    return false;
  }
  if (membership_.stored() && session_->in_step()) return true;
  kept_waiting_.insert(application);
  return false;
}

void NodeRelay::take_launch(const Address& application, const Message& message) {
  const auto launch = message.as<wire::Launch>();
  std::vector<wire::Assignment::Reader> allowed;
  for (const auto assignment : launch.getContainers()) {
    const ContainerId id{assignment.getContainer()};
    if (!can_relay(application, id.value, assignment.getNodeGeneration())) continue;
    if (containers_.contains(id)) {
      allowed.push_back(assignment);
    } else if (id.epoch() < settings_.environment().epoch.number) {
      // Granted in an earlier epoch but never launched, so the rebuilt ledger has no room for it.
      session_->send(stop_message(
          assignment, {exit_status::kAborted, "The manager restarted before it was launched."}));
    } else {
      // The launch arrived before this node's copy of the grant.
      kept_waiting_.insert(application);
    }
  }
  if (allowed.empty()) return;
  // A master's launch has one container, so only a launch of tasks is ever split below.
  if (allowed.size() == launch.getContainers().size()) return session_->send(message);
  session_->send(Message::make<wire::Launch>([&](wire::Launch::Builder part) {
    part.setUser(launch.getUser());
    part.setProgram(launch.getProgram());
    part.setShipsFiles(launch.getShipsFiles());
    auto list = part.initContainers(allowed.size());
    for (unsigned i = 0; i < list.size(); ++i) list.setWithCaveats(i, allowed[i]);
  }));
}

void NodeRelay::take_stop(const Address& application, wire::StopOrder::Reader order) {
  const ContainerId id{order.getStop().getContainer()};
  if (!can_relay(application, id.value, order.getNodeGeneration())) return;
  const Message status = containers_.status_of(id);
  if (order.getUnlessLaunched() && status) {
    context_.send(application, news_of({&status, 1}));
  } else {
    session_->send(Message::copy_of(order.getStop()));
  }
}

void NodeRelay::read_logs(const Message& message) {
  const Address client = client_at(message.as<wire::ReadLogs>().getCall());
  const std::string_view node = context_.self().name();
  if (membership_.identity().stock) {
    context_.send(
        client, reply_refusal(fmt::format(
                    "the logs are on {}, a stock NodeManager; read them with `yarn logs`", node)));
  } else if (session_ && session_->in_step()) {
    session_->send(message);
  } else {
    const std::string why = fmt::format("the logs are on {}, which is not connected", node);
    context_.send(client, !membership_.loaded() || membership_.member() ? reply_busy(why)
                                                                        : reply_refusal(why));
  }
}

void NodeRelay::take_statuses(const std::vector<Message>& statuses) {
  absl::btree_map<ApplicationId, absl::InlinedVector<Message, 2>> by_application;
  for (const Message& status : statuses) {
    const auto assignment = status.as<wire::ContainerStatus>().getAssignment();
    if (has_finished(status)) {
      strays_.erase({assignment.getContainer()});
    } else if (!membership_.member() ||
               assignment.getNodeGeneration() != membership_.generation()) {
      disown(assignment, lost_with(context_.self().name()));
      continue;
    }
    containers_.reported(status, settings_.types());
    if (!next_reminder_ && !has_finished(status) && may_be_unknown(status)) {
      next_reminder_ = context_.now() + kBetweenReminders;
      alarm_.set_for(*next_reminder_);
    }
    by_application[from_wire(assignment.getApplication())].push_back(status);
  }
  for (const auto& [application, own] : by_application) tell(application, own);
  // Repeat the stops at each report until the strays finish, but only once the node's loss is
  // committed. Otherwise this manager might crash or be deposed, and the next would not know why
  // they were stopped.
  if (membership_.stored()) {
    for (const auto& [id, stop] : strays_) session_->send(stop);
  }
  if (!containers_.unpromoted().empty()) promotions_.start();
}

void NodeRelay::tell(ApplicationId application, std::span<const Message> statuses) {
  if (context_.send(address_of(application), news_of(statuses))) return;
  // No actor means that the application is settled: all others get one before any node connects.
  for (const Message& status : statuses) {
    const auto assignment = status.as<wire::ContainerStatus>().getAssignment();
    if (has_finished(status)) {
      containers_.committed({assignment.getContainer()});
    } else {
      disown(assignment, {exit_status::kAborted, "Its application has ended."});
    }
  }
}

void NodeRelay::disown(wire::Assignment::Reader assignment, const StopReason& reason) {
  strays_[{assignment.getContainer()}] = stop_message(assignment, reason);
}

// Whether the container's application may have no record of it, as this manager did not grant it.
// If that application has ended, only this node's news gets the container stopped. The news may be
// lost, or reach an actor that is stopping, so it is repeated.
bool NodeRelay::may_be_unknown(const Message& status) const {
  const ContainerId id{status.as<wire::ContainerStatus>().getAssignment().getContainer()};
  return id.epoch() < settings_.environment().epoch.number || containers_.was_found(id);
}

void NodeRelay::remind_applications() {
  next_reminder_.reset();
  std::vector<Message> statuses = containers_.running();
  std::erase_if(statuses, [this](const Message& status) { return !may_be_unknown(status); });
  take_statuses(statuses);
}

void NodeRelay::stop_all(const StopReason& reason) {
  for (const Message& status : containers_.running()) {
    const auto assignment = status.as<wire::ContainerStatus>().getAssignment();
    const ContainerId id{assignment.getContainer()};
    if (strays_.contains(id)) continue;
    disown(assignment, reason);
    session_->send(strays_.at(id));
  }
}

void NodeRelay::wake_applications() {
  if (membership_.member() && !session_->in_step()) return;
  for (const Address& application : std::exchange(kept_waiting_, {})) {
    context_.send(application, Message::make<wire::NodeReady>());
  }
}

void NodeRelay::promote() {
  const auto& ids = containers_.unpromoted();
  if (ids.empty()) return promotions_.stop();
  session_->send(Message::make<wire::Promote>(
      [&](auto promote) { fill_ids(promote.initContainers(ids.size()), ids); }));
  promotions_.start();
}

void NodeRelay::send_forgettable() {
  const auto forgettable = containers_.take_forgettable();
  if (!forgettable.empty()) session_->send(forget_message(forgettable));
}

void NodeRelay::tick() {
  if (promotions_.due()) promote();
  if (!next_reminder_) return;
  *next_reminder_ <= context_.now() ? remind_applications() : alarm_.set_for(*next_reminder_);
}

}  // namespace heddle
