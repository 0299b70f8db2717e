#include "actors/agent/services/container_service.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/agent/containers/launch_context.h"
#include "actors/net/rpc/records.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/runtime/wire_values.h"
#include "actors/security/principal.h"
#include "messages/hadoop/containers.pb.h"
#include "messages/hadoop/submitter_token.h"
#include "messages/internal/machine.capnp.h"

namespace heddle::hadoop {
namespace {

using AgentOutcome = wire::ContainerAnswer::Outcome;

constexpr Duration kAgentAnswerWithin = std::chrono::seconds(50);  // Hadoop's clients wait longer.
// A start that times out may still take effect, and the master's retry is then refused as a second
// start. So a start waits for as long as a container token usually lasts.
constexpr Duration kStartWithin = std::chrono::minutes(10);
constexpr int kMostContainersInCall = 4096;

void check_count(int containers) {
  if (containers > kMostContainersInCall) {
    refuse(errors::kYarn,
           fmt::format("a call may name at most {} containers", kMostContainersInCall));
  }
}

RemoteError unauthorized(const pb::ContainerId& id, std::string_view cause) {
  return {std::string(errors::kYarn),
          fmt::format("Unauthorized request about {}: {}.", name_of(id), cause)};
}

std::optional<RemoteError> check_grant(const pb::ContainerIdentifier& grant,
                                       const NodeToken& master, Time now) {
  if (from_proto(grant.id().attempt().application()) != master.application) {
    return unauthorized(grant.id(),
                        "the NM token is of another application, " + to_string(master.application));
  }
  if (grant.user() != master.user)
    return unauthorized(grant.id(), "the NM token is another user's");
  if (const int64_t late_ms = to_millis(to_micros(now)) - grant.expires_at(); late_ms > 0) {
    return unauthorized(
        grant.id(),
        fmt::format("its token expired {} ms ago by this node's clock; ask for another container",
                    late_ms));
  }
  return std::nullopt;
}

// Adds the submitter's token to the container's credentials. The node does not know the manager's
// addresses, so the token's service is empty: `heddle` finds it, but Hadoop's client does not.
std::string with_submitters_token(const std::string& context, const pb::ContainerIdentifier& grant,
                                  const NodeToken& master) {
  if (master.submitter_password.empty()) return context;
  const std::string identifier =
      submitter_identifier(grant.id().attempt().application(), master.user);
  return context_with_unless_held(submitter_token(identifier, master.submitter_password, ""),
                                  context);
}

Message start_request(const pb::ContainerIdentifier& grant, const std::string& context,
                      const NodeToken& master) {
  const NamedResources resources = from_proto(grant.resource(), ResourceTypes());
  return Message::make<wire::StartContainer>([&](wire::StartContainer::Builder start) {
    start.setManagerId(grant.manager_id());
    start.setNodeKey(master.key.as<wire::MasterKey>());
    auto launch = start.initLaunch();
    launch.setUser(as_text(grant.user()));
    launch.setHadoopContext(as_data(with_submitters_token(context, grant, master)));
    if (grant.has_log_aggregation()) launch.setLogAggregation(as_data(grant.log_aggregation()));
    auto assignment = launch.initContainers(1)[0];
    assignment.setContainer(grant.id().id());
    to_wire(master.application, assignment.initApplication());
    to_wire(resources, assignment.initResources(resources.size()));
    assignment.setExecution(from_proto(grant.execution()));
    assignment.setNodeGeneration(grant.node_generation());
    assignment.setLabel(as_text(grant.label()));
    assignment.setGrantedAt(grant.granted_at() * 1000);
    assignment.setAttempt(grant.id().attempt().number());
    assignment.setPriority(grant.priority().value());
    assignment.setMaster(grant.role() == pb::ContainerIdentifier::MASTER);
  });
}

std::vector<std::string> services_named_in(const std::string& context) {
  pb::LaunchContext parsed;
  parsed.ParseFromString(context);
  std::vector<std::string> names;
  for (const pb::Entry& data : parsed.service_data()) names.push_back(data.key());
  return names;
}

// A start that needs a service which the node lacks fails the call, and also fails as a container.
// MapReduce shows only a failed call's cause, and Spark gives up only after failed containers.
std::optional<RemoteError> check_services(std::vector<std::string> needed,
                                          wire::ContainerAnswer::Reader answer) {
  for (const auto service : answer.getServices()) std::erase(needed, view(service.getName()));
  if (needed.empty()) return std::nullopt;
  return RemoteError{std::string(errors::kInvalidService),
                     describe_missing_service(needed.front())};
}

std::optional<RemoteError> error_for(AgentOutcome outcome, const pb::ContainerId& id) {
  const auto error = [&](std::string_view java_class, std::string_view fault) {
    return RemoteError{std::string(java_class),
                       fmt::format("Container {} {}.", name_of(id), fault)};
  };
  switch (outcome) {
    case AgentOutcome::DONE:
      return std::nullopt;
    case AgentOutcome::NOT_READY:
      refuse(errors::kNodeNotReady, "the node has yet to register with its manager");
    case AgentOutcome::OTHER_MANAGER:
      return error(errors::kInvalidContainer, "was granted by an earlier manager; ask for another");
    case AgentOutcome::USED_BEFORE:
      return unauthorized(id, "it has been started or stopped already, and cannot start again");
    case AgentOutcome::APPLICATION_ENDED:
      return error(errors::kYarn, "cannot start, since its application has ended");
    case AgentOutcome::OTHER_APPLICATION:
      return unauthorized(id, "it is another application's");
    // Hadoop's clients match on the wording of these two messages, so keep it.
    case AgentOutcome::FORGOTTEN:
      return error(errors::kYarn, "was recently stopped on node manager");
    default:
      return error(errors::kYarn, "is not handled by this NodeManager");
  }
}

void describe_failure(const pb::ContainerId& id, const RemoteError& error,
                      pb::ContainerFailure& out) {
  *out.mutable_id() = id;
  out.mutable_error()->set_java_class(error.java_class);
  out.mutable_error()->set_message(error.message);
}

void describe_status(const pb::ContainerId& id, wire::ContainerStatus::Reader status,
                     pb::ContainerStatus& out) {
  using Phase = wire::ContainerStatus::Phase;
  const bool finished = status.getPhase() == Phase::FINISHED;
  *out.mutable_id() = id;
  out.set_state(finished ? pb::CONTAINER_COMPLETE : pb::CONTAINER_RUNNING);
  out.set_phase(finished                              ? pb::ContainerStatus::DONE
                : status.getPhase() == Phase::RUNNING ? pb::ContainerStatus::RUNNING
                                                      : pb::ContainerStatus::SCHEDULED);
  out.set_diagnostics(std::string(view(status.getDiagnostics())));
  if (finished) out.set_exit_status(status.getExitStatus());
  to_proto(status.getAssignment().getResources(), ResourceTypes(), *out.mutable_resource());
  out.set_execution(to_proto(status.getAssignment().getExecution()));
}

}  // namespace

struct ContainerService::Item {
  pb::ContainerId id;
  std::optional<RemoteError> error;  // An error in the agent's answer replaces it.
  Message request;                   // Null if the agent need not be asked.
  Message answer;
  std::vector<std::string> services;  // Those that a start needs.
};

ContainerService::ContainerService(Host& host, const std::string& node)
    : agent_(ActorKind::agent, node), tokens_(host, node), reply_ports_(host) {}

Protocols ContainerService::protocols() {
  return {{"org.apache.hadoop.yarn.api.ContainerManagementProtocolPB",
           {{"startContainers", [this](const Call& call) { return start(call); }},
            {"stopContainers", [this](const Call& call) { return stop(call); }},
            {"signalToContainer", [this](const Call& call) { return signal(call); }},
            {"getContainerStatuses", [this](const Call& call) { return statuses(call); }}}}};
}

TokenPasswords ContainerService::passwords() const {
  return [this](std::string_view identifier) { return tokens_.password_for(identifier); };
}

kj::Promise<std::string> ContainerService::start(const Call& call) {
  const NodeToken master = tokens_.master_with(call.caller.token);
  const auto request = call.parse<pb::ContainerStarts>();
  check_count(request.starts_size());
  Items items;
  for (const pb::ContainerStart& start : request.starts()) {
    const pb::ContainerIdentifier grant = tokens_.grant_in(start.token());
    Item& item =
        items.emplace_back(Item{grant.id(), check_grant(grant, master, reply_ports_.host().now())});
    if (item.error) continue;
    item.request = start_request(grant, start.context(), master);
    item.services = services_named_in(start.context());
  }
  return ask_agent(std::move(items), call.timer, kStartWithin).then([](Items answered) {
    pb::StartOutcomes reply;
    for (Item& item : answered) {
      if (!item.error) {
        const auto answer = item.answer.as<wire::ContainerAnswer>();
        item.error = check_services(item.services, answer);
        reply.clear_services();
        for (const auto service : answer.getServices()) {
          pb::Entry& entry = *reply.add_services();
          entry.set_key(service.getName());
          entry.set_value(std::string(bytes_of(service.getMetadata())));
        }
      }
      if (item.error) {
        describe_failure(item.id, *item.error, *reply.add_failed());
      } else {
        *reply.add_succeeded() = item.id;
      }
    }
    return reply.SerializeAsString();
  });
}

kj::Promise<std::string> ContainerService::stop(const Call& call) {
  return ask_agent(inspections(call, /*stop=*/true), call.timer, kAgentAnswerWithin)
      .then([](const Items& answered) {
        pb::StopOutcomes reply;
        for (const Item& item : answered) {
          const bool is_long_gone =
              item.answer &&
              item.answer.as<wire::ContainerAnswer>().getOutcome() == AgentOutcome::FORGOTTEN;
          if (item.error && !is_long_gone) {
            describe_failure(item.id, *item.error, *reply.add_failed());
          } else {
            *reply.add_succeeded() = item.id;
          }
        }
        return reply.SerializeAsString();
      });
}

kj::Promise<std::string> ContainerService::statuses(const Call& call) {
  return ask_agent(inspections(call, /*stop=*/false), call.timer, kAgentAnswerWithin)
      .then([](const Items& answered) {
        pb::StatusOutcomes reply;
        for (const Item& item : answered) {
          if (item.error) {
            describe_failure(item.id, *item.error, *reply.add_failed());
          } else {
            describe_status(item.id, item.answer.as<wire::ContainerAnswer>().getStatus(),
                            *reply.add_succeeded());
          }
        }
        return reply.SerializeAsString();
      });
}

kj::Promise<std::string> ContainerService::signal(const Call& call) {
  const auto request = call.parse<pb::ContainerSignal>();
  if (!request.has_command()) refuse(errors::kYarn, "there is no such command for a container");
  const ApplicationId application = tokens_.master_with(call.caller.token).application;
  Item item = inspection(request.id(), application, [&](wire::InspectContainer::Builder inspect) {
    auto signal = inspect.initSignal();
    signal.setContainer(request.id().id());
    to_wire(application, signal.initApplication());
    signal.setCommand(from_proto(request.command()));
  });
  return ask_agent({std::move(item)}, call.timer, kAgentAnswerWithin)
      .then([](const Items& answered) {
        if (const auto& error = answered.front().error) refuse(error->java_class, error->message);
        return std::string();
      });
}

ContainerService::Item ContainerService::inspection(
    const pb::ContainerId& id, ApplicationId callers,
    const std::function<void(wire::InspectContainer::Builder)>& add_order) {
  if (from_proto(id.attempt().application()) != callers)
    return {id, error_for(AgentOutcome::OTHER_APPLICATION, id)};
  return {.id = id,
          .request =
              Message::make<wire::InspectContainer>([&](wire::InspectContainer::Builder inspect) {
                inspect.setContainer(id.id());
                to_wire(callers, inspect.initApplication());
                add_order(inspect);
              })};
}

ContainerService::Items ContainerService::inspections(const Call& call, bool stop) const {
  const NodeToken master = tokens_.master_with(call.caller.token);
  const auto request = call.parse<pb::ContainerIds>();
  check_count(request.ids_size());
  Items items;
  for (const pb::ContainerId& id : request.ids())
    items.push_back(
        inspection(id, master.application, [&](auto inspect) { inspect.setStop(stop); }));
  return items;
}

// A request is never repeated, since the agent could not tell a repeat from a master's second
// start.
kj::Promise<ContainerService::Items> ContainerService::ask_agent(Items items, kj::Timer& timer,
                                                                 Duration patience) {
  const auto shared = std::make_shared<Items>(std::move(items));
  kj::Vector<kj::Promise<void>> answers;
  for (Item& item : *shared) {
    if (!item.request) continue;
    auto port = reply_ports_.open();
    reply_ports_.host().post(port.address, agent_, std::exchange(item.request, {}));
    answers.add(port.reply.then([shared, &item](Message answer) {
      item.answer = std::move(answer);
      const AgentOutcome outcome = item.answer.as<wire::ContainerAnswer>().getOutcome();
      if (auto error = error_for(outcome, item.id)) item.error = std::move(error);
    }));
  }
  return kj::joinPromises(answers.releaseAsArray())
      .exclusiveJoin(timer.afterDelay(to_kj(patience)).then([] {
        refuse(errors::kRetriable, "the node's agent found no answer in time");
      }))
      .then([shared] { return std::move(*shared); });
}

}  // namespace heddle::hadoop
