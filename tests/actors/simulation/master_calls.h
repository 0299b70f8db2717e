#pragma once

#include "actors/manager/container_orders.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/wire_values.h"
#include "actors/simulation/simulated_cluster.h"
#include "messages/internal/machine.capnp.h"
#include "messages/internal/yarn.capnp.h"

// What a master says, as the gateways would translate it.
namespace heddle {

struct Row {
  int32_t count = 0;
  int64_t memory_mb = 1024;
  const char* place = "*";
  bool relax = true;
  int64_t request_id = 0;
};

struct AllocateCall {
  std::vector<Row> rows;
  std::vector<uint64_t> releases;
  std::vector<std::string> blacklist;
};

struct AttemptId {
  ApplicationId application;
  uint32_t number = 1;

  auto operator<=>(const AttemptId&) const = default;
};

template <class Fill>
Message master_submission(ApplicationId id, const std::string& queue, Fill fill) {
  return Message::make<wire::MasterSubmission>([&](wire::MasterSubmission::Builder out) {
    to_wire(id, out.initSubmit().initApplication());
    auto job = out.getSubmit().initJob();
    job.setQueue(queue);
    fill(out.initMaster());
    if (out.getMaster().getUnmanaged()) return;
    auto group = job.initGroups(1)[0];
    group.setCount(1);
    to_wire({{"memory-mb", 1024}, {"vcores", 1}}, group.initResources(2));
  });
}

template <class Fill>
Message master_call(AttemptId attempt, Fill fill) {
  return Message::make<wire::MasterCall>([&](wire::MasterCall::Builder out) {
    to_wire(attempt.application, out.initApplication());
    out.setAttempt(attempt.number);
    fill(out);
  });
}

inline Message registration_of(AttemptId attempt) {
  return master_call(attempt, [](auto out) { out.initRegister().setTrackingUrl("http://ui"); });
}

inline Message farewell_of(AttemptId attempt, wire::FinalStatus status) {
  return master_call(attempt, [&](auto out) { out.initFinish().setFinalStatus(status); });
}

inline Message allocate_of(AttemptId attempt, int32_t response_id, const AllocateCall& call) {
  return master_call(attempt, [&](wire::MasterCall::Builder out) {
    auto allocate = out.initAllocate();
    allocate.setResponseId(response_id);
    allocate.setReleases(kj::arrayPtr(call.releases.data(), call.releases.size()));
    to_wire(call.blacklist, allocate.initBlacklistAdditions(call.blacklist.size()));
    auto next = call.rows.begin();
    for (auto row : allocate.initRows(call.rows.size())) {
      row.setPlace(next->place);
      row.setCount(next->count);
      row.setRelaxLocality(next->relax);
      row.setRequestId(next->request_id);
      to_wire({{"memory-mb", next->memory_mb}, {"vcores", 1}}, row.initResources(2));
      ++next;
    }
  });
}

// The container protocol's start, from a token that `manager` signed. Its answer is not awaited.
inline void start_on_agent(SimulatedCluster& cluster, ApplicationId application, uint64_t manager,
                           wire::GrantedContainer::Reader granted) {
  const auto node =
      std::ranges::find(cluster.nodes(), view(granted.getNode()), &SimulatedNode::name);
  Host* const host = cluster.agent_host(static_cast<size_t>(node - cluster.nodes().begin()));
  if (host == nullptr) return;
  host->post(Address(ActorKind::client, "master"), Address(ActorKind::agent, node->name),
             Message::make<wire::StartContainer>([&](wire::StartContainer::Builder start) {
               start.setManagerId(manager);
               start.initLaunch().initHadoopContext(1);
               auto assignment = start.getLaunch().initContainers(1)[0];
               assignment.setContainer(granted.getId());
               to_wire(application, assignment.initApplication());
               assignment.setAttempt(granted.getAttempt());
               const ResourceTypes types;
               write_amounts(from_wire(granted.getSize()), types,
                             assignment.initResources(types.size()));
               assignment.setExecution(granted.getExecution());
               assignment.setNodeGeneration(granted.getNodeGeneration());
               assignment.setGrantedAt(granted.getGrantedAt());
             }));
}

}  // namespace heddle
