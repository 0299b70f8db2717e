#include "actors/manager/queue/root_queue.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/queue/job_terms.h"
#include "actors/manager/queue/leaf_queue.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/resender.h"
#include "messages/internal/runtime.capnp.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

class RootQueue final : public Actor {
 public:
  RootQueue(Context& context, EnvironmentPtr environment, ActorFactory application)
      : context_(context),
        environment_(std::move(environment)),
        application_(std::move(application)) {}

  void start() override {
    follow_settings();
    shape_wanted_.send(Message::make<wire::ClusterShapeWanted>());
  }

  void receive(const Address& from, const Message& message) override {
    follow_settings();
    switch (message.type()) {
      case kType<wire::Call>:
        return route(message.as<wire::Call>());
      case kType<wire::Admit>:
        return route_move(message.as<wire::Admit>());
      case kType<wire::LimitsWanted>:
        return tell_limits(from);
      case kType<wire::Census>:
        return take_census(from, message.as<wire::Census>());
      case kType<wire::QueueClosed>:
        applications_ -= census_[from];
        census_.erase(from);
        return forget_queue(from.name());
      case kType<wire::ClusterShape>:
        return take_shape(message.as<wire::ClusterShape>());
      case kType<wire::Tick>:
        alarm_.rang();
        return shape_wanted_.tick();
      default:
        return;
    }
  }

 private:
  void follow_settings() {
    auto plan = environment_->settings()->configuration->plan;
    if (plan == plan_) return;
    plan_ = std::move(plan);
    tree_ = plan_->tree;
    caps_.clear();
    const auto notice = Message::make<wire::Reconfigured>();
    for (const Address& queue : context_.all_of(ActorKind::queue)) {
      if (queue == context_.self()) continue;
      ensure_leaf(*plan_, tree_, queue.name());
      context_.send(queue, notice);
    }
    for (const QueueSpec& queue : plan_->tree) {
      if (queue.leaf)
        context_.spawn(Address(ActorKind::queue, queue.path),
                       leaf_queue(environment_, application_));
    }
  }

  void route(wire::Call::Reader call) {
    const auto job = call.getRequest().getSubmit().getJob();
    try {
      const std::string path =
          choose_queue(*plan_, tree_, {user_of(call), job.getQueue(), job.getName()});
      if (applications_ >= cluster_application_cap(*plan_)) {
        throw InputError(fmt::format(
            "the cluster has {} applications, which is its limit "
            "(yarn.scheduler.capacity.maximum-applications); submit again when one has ended",
            applications_));
      }
      pass_to(ensure_leaf(*plan_, tree_, path), call, "");
    } catch (const InputError& error) {
      context_.send(client_at(call.getReplyTo()), reply_refusal(error));
    }
  }

  // A move names an existing leaf: queue mappings do not apply, and no dynamic queue is created.
  void route_move(wire::Admit::Reader move) {
    const std::string name = move.getCall().getChange().getMove();
    const std::vector<std::string> named = tree_.paths_named(name);
    auto position = tree_.find(named.size() == 1 ? named.front() : name);
    if (!position) position = tree_.find("root." + name);
    if (position && tree_[*position].leaf)
      return pass_to(*position, move.getCall(), move.getOwner());
    context_.send(client_at(move.getCall().getReplyTo()),
                  reply_refusal(fmt::format(
                      "{} names no one leaf queue; `heddle queues` lists their paths", name)));
  }

  void pass_to(size_t leaf, wire::Call::Reader call, capnp::Text::Reader owner) {
    if (caps_.size() != tree_.size()) caps_ = compute_application_caps(*plan_, tree_, sizes_);
    const Address queue(ActorKind::queue, tree_[leaf].path);
    context_.spawn(queue, leaf_queue(environment_, application_));
    context_.send(queue, Message::make<wire::Admit>([&](wire::Admit::Builder admit) {
                    admit.setCall(call);
                    admit.setOwner(owner);
                    admit.setQueueCap(caps_[leaf].queue);
                    admit.setUserCap(caps_[leaf].user);
                    if (largest_node_) admit.setLargestNode(dense_wire(*largest_node_));
                    admit.setOnlyAgents(only_agents_);
                  }));
  }

  void tell_limits(const Address& caller) {
    const NamedResources maximum = stated_maximum(*plan_, QueueSpec(), largest_node_);
    context_.send(caller, Message::make<wire::Limits>([&](wire::Limits::Builder limits) {
                    to_wire(maximum, limits.initMaximumAllocation(maximum.size()));
                  }));
  }

  void take_census(const Address& queue, wire::Census::Reader census) {
    const int64_t applications = census.getApplications();
    const auto [entry, added] = census_.try_emplace(queue, 0);
    if (added) ensure_leaf(*plan_, tree_, queue.name());
    applications_ += applications - std::exchange(entry->second, applications);
    context_.send(queue, acknowledgement(census.getSequence()));
  }

  // Removes a closed queue that is not in the plan, and any ancestors that existed only to hold it.
  void forget_queue(std::string_view path) {
    auto position = tree_.find(path);
    while (position && tree_[*position].children.empty() &&
           !plan_->tree.find(tree_[*position].path)) {
      context_.send(kScheduler, Message::make<wire::QueueClosed>(
                                    [&](auto closed) { closed.setPath(tree_[*position].path); }));
      tree_.remove(*std::exchange(position, tree_[*position].parent));
      caps_.clear();
    }
  }

  void take_shape(wire::ClusterShape::Reader shape) {
    shape_wanted_.delivered();
    sizes_.clear();
    for (const auto partition : shape.getPartitions()) {
      sizes_.emplace(view(partition.getLabel()), from_wire(partition.getSize()));
    }
    largest_node_.reset();
    if (shape.hasLargestNode()) largest_node_ = from_wire(shape.getLargestNode());
    only_agents_ = shape.getOnlyAgents();
    caps_.clear();
    context_.send(kScheduler, acknowledgement(shape.getSequence()));
  }

  Context& context_;
  EnvironmentPtr environment_;
  ActorFactory application_;
  Alarm alarm_{context_};
  Resender shape_wanted_{context_, alarm_, kScheduler};
  std::shared_ptr<const QueuePlan> plan_;
  QueueTree tree_;
  PartitionSizes sizes_;
  std::optional<Resources> largest_node_;
  bool only_agents_ = false;
  std::vector<ApplicationCaps> caps_;  // Recomputed when it is not as long as the tree.
  absl::flat_hash_map<Address, int64_t> census_;
  int64_t applications_ = 0;
};

}  // namespace

ActorFactory root_queue(EnvironmentPtr environment, ActorFactory application) {
  return [=](Context& context) {
    return std::make_unique<RootQueue>(context, environment, application);
  };
}

}  // namespace heddle
