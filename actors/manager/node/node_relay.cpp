#include "actors/manager/node/node_relay.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/manager/addresses.h"
#include "actors/manager/calls.h"
#include "actors/manager/container_orders.h"
#include "actors/manager/log_routing.h"
#include "actors/manager/node/status_wire.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/wire_values.h"
#include "messages/refusals.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

constexpr Duration kBetweenReminders = std::chrono::minutes(1);
constexpr Duration kBetweenIdlePolls = std::chrono::minutes(1);

}  // namespace

// Whether an order can go to the node now. If not, the application is told that the container is
// lost, or gets a NodeReady later.
bool NodeRelay::can_relay(const Address& application, ContainerId id, uint64_t generation) {
  const OrderRoute route = route_order(membership_.record(), membership_.stored(),
                                       session_ && session_->in_step(), generation);
  if (route == OrderRoute::wait) kept_waiting_.insert(application);
  if (route == OrderRoute::container_lost) {
    ContainerStatus lost{.container = {.id = id}, .phase = ContainerStatus::Phase::finished};
    lost.set_outcome(lost_with(context_.self().name()));
    tell(application, {&lost, 1});
  }
  return route == OrderRoute::relay;
}

void NodeRelay::take_launch(const Address& application, const Message& message) {
  const auto launch = message.as<wire::Launch>();
  std::vector<wire::Assignment::Reader> allowed;
  for (const auto assignment : launch.getContainers()) {
    const ContainerId id{assignment.getContainer()};
    if (!can_relay(application, id, assignment.getNodeGeneration())) continue;
    const Reconciler::Launch verdict = reconciler_.launch(
        {from_wire(assignment.getApplication()), assignment.getAttempt(), id}, context_.now());
    if (verdict == Reconciler::Launch::send) allowed.push_back(assignment);
    if (verdict == Reconciler::Launch::wait_for_grant) kept_waiting_.insert(application);
    send_stops();
  }
  if (allowed.empty()) return;
  // A master's launch has one container, so only a launch of tasks is ever split below.
  if (allowed.size() == launch.getContainers().size()) return session_->launch(message);
  session_->launch(Message::make<wire::Launch>([&](wire::Launch::Builder part) {
    part.setUser(launch.getUser());
    part.setProgram(launch.getProgram());
    part.setShipsFiles(launch.getShipsFiles());
    auto list = part.initContainers(allowed.size());
    for (unsigned i = 0; i < list.size(); ++i) list.setWithCaveats(i, allowed[i]);
  }));
}

void NodeRelay::take_stop(const Address& application, wire::StopOrder::Reader order) {
  const auto stop = order.getStop();
  const ContainerId id{stop.getContainer()};
  if (!can_relay(application, id, order.getNodeGeneration())) return;
  const NodeContainer* const entry = containers_.find(id);
  if (order.getUnlessLaunched() && entry != nullptr && entry->launched()) {
    tell(application, {&entry->status, 1});
    return;
  }
  reconciler_.stop({{.application = from_wire(stop.getApplication()), .container = id},
                    {stop.getExitStatus(), stop.getDiagnostics()}},
                   context_.now());
  send_stops();
}

void NodeRelay::stop_all(const StopReason& reason) {
  reconciler_.stop_all(reason, context_.now());
  send_stops();
}

void NodeRelay::send_stops() {
  for (const StopOrder& order : reconciler_.take_stops()) session_->stop(order);
}

void NodeRelay::end_application(ApplicationId id) {
  reconciler_.end_application(id);
  // With no session, the node will list the application when it registers, and it is polled then.
  if (session_) session_->end_application(id);
}

void NodeRelay::take_signal(const Address& application, const Message& order) {
  if (session_ && session_->in_step()) return session_->signal(order);
  kept_waiting_.insert(application);
}

void NodeRelay::read_logs(const Message& message) {
  const auto request = message.as<wire::ReadLogs>();
  const NodeIdentity& identity = membership_.record().identity;
  const bool is_connected = session_ && session_->in_step();
  if (is_connected && !identity.stock) return session_->forward(message);
  const bool may_return = !membership_.loaded() || membership_.record().member();
  const std::string stock_address = is_connected ? identity.http_address : "";
  if (look_for_logs_elsewhere(context_, settings_.cluster(), request, stock_address,
                              may_return && !is_connected))
    return;
  const std::string why =
      fmt::format("the logs are on {}, which is not connected", context_.self().name());
  context_.send(client_at(request.getCall()), may_return ? reply_busy(why) : reply_refusal(why));
}

void NodeRelay::take_update(ContainerUpdate update) {
  if (update.scope == ContainerUpdate::Scope::registration) next_poll_ = context_.now();
  reconciler_.take(std::move(update), context_.now());
}

void NodeRelay::pass_on_news() {
  // A stop can finish a stock node's container at once, which is more news.
  do {
    tell_applications(reconciler_.take_news());
    // Strays are stopped only once the node's loss is committed. Otherwise this manager might crash
    // or be deposed, and the next would not know why they were stopped.
    if (membership_.stored()) reconciler_.repeat_stops(context_.now());
    send_stops();
  } while (reconciler_.has_news());
  if (!containers_.unpromoted().empty()) promotions_.start();
}

void NodeRelay::tell_applications(std::vector<ContainerStatus> news) {
  const auto needs_reminder = [this](const ContainerStatus& status) {
    return status.live() && reconciler_.may_be_unknown(status.container.id);
  };
  if (!next_reminder_ && std::ranges::any_of(news, needs_reminder)) {
    next_reminder_ = context_.now() + kBetweenReminders;
    alarm_.set_for(*next_reminder_);
  }
  const auto owner = [](const ContainerStatus& status) { return status.container.application; };
  if (!std::ranges::is_sorted(news, {}, owner)) std::ranges::stable_sort(news, {}, owner);
  for (std::span rest(news); !rest.empty();) {
    const std::span own(std::ranges::equal_range(rest, owner(rest.front()), {}, owner));
    rest = rest.subspan(own.size());
    if (tell(address_of(owner(own.front())), own)) continue;
    // No actor means that the application is settled: all others get one before any node connects.
    for (const ContainerStatus& status : own) reconciler_.take_undelivered(status);
  }
}

bool NodeRelay::tell(const Address& application, std::span<const ContainerStatus> statuses) {
  const auto write = [this](const ContainerStatus& status, wire::ContainerStatus::Builder out) {
    write_status(status, settings_.types(), out);
  };
  return context_.send(application, Message::make<wire::ContainerNews>([&](auto news) {
                         fill_list(news.initContainers(statuses.size()), statuses, write);
                       }));
}

void NodeRelay::poll_idle_applications() {
  if (reconciler_.applications().empty()) return next_poll_.reset();
  std::vector<ApplicationId> ended;
  if (next_poll_ && *next_poll_ <= context_.now()) {
    next_poll_.reset();
    for (const ApplicationId id : reconciler_.idle_applications()) {
      if (!ask_whether_ended(context_, id)) ended.push_back(id);
    }
  }
  if (!next_poll_) next_poll_ = context_.now() + kBetweenIdlePolls;
  alarm_.set_for(*next_poll_);
  for (const ApplicationId id : ended) end_application(id);
}

void NodeRelay::wake_applications() {
  if (membership_.record().member() && !session_->in_step()) return;
  for (const Address& application : std::exchange(kept_waiting_, {})) {
    context_.send(application, Message::make<wire::NodeReady>());
  }
}

void NodeRelay::promote() {
  const auto& ids = containers_.unpromoted();
  if (ids.empty()) return promotions_.stop();
  session_->forward(Message::make<wire::Promote>(
      [&](auto promote) { fill_ids(promote.initContainers(ids.size()), ids); }));
  promotions_.start();
}

void NodeRelay::send_forgettable() {
  const auto forgettable = containers_.take_forgettable();
  if (!forgettable.empty()) session_->forget(forgettable);
}

void NodeRelay::tick() {
  if (promotions_.due()) promote();
  if (!next_reminder_) return;
  if (context_.now() < *next_reminder_) return alarm_.set_for(*next_reminder_);
  next_reminder_.reset();
  reconciler_.repeat_unknown();
  pass_on_news();
}

}  // namespace heddle
