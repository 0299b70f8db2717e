#include "actors/simulation/chaos.h"

#include <numeric>

#include "actors/manager/admin/fault_requests.h"
#include "messages/internal/machine.capnp.h"
#include "messages/internal/manager.capnp.h"

namespace heddle {
namespace {

constexpr int64_t kFaultsInARun = 48;
constexpr Duration kShortFault = std::chrono::seconds(4);
// A process that a fault ends is back this long after it.
constexpr Duration kRestartTime = std::chrono::seconds(3);

enum FaultIndex : size_t {
  kManagerRestart = static_cast<size_t>(kLastFaultKind) + 1,
  kAgentRestart,
  kManagerPause,
  kAgentPause,
  kBrokenLink,
  kFailover,
};
static_assert(kFailover + 1 == Chaos::kFaultKinds.size());
constexpr std::array<size_t, Chaos::kFaultKinds.size()> kUsualShares{5, 4, 5, 4, 4, 2, 1, 2,
                                                                     1, 2, 2, 1, 1, 3, 3};

constexpr std::array kChaosTargets{
    ActorKind::scheduler,   ActorKind::queue, ActorKind::queue, ActorKind::application,
    ActorKind::application, ActorKind::node,  ActorKind::node,  ActorKind::store,
    ActorKind::metrics,     ActorKind::admin, ActorKind::agent, ActorKind::agent,
    ActorKind::container};

// Real combinations of receiver, sender and message type, so that a filtered fault matches
// something.
struct Traffic {
  ActorKind target;
  const char* sender;
  const char* type;
};
constexpr auto kTraffic = std::to_array<Traffic>({
    {ActorKind::scheduler, "queue", "ApplicationUpdates"},
    {ActorKind::scheduler, "node", "NodeUpdate"},
    {ActorKind::scheduler, "application", "Receipt"},
    {ActorKind::queue, "application", "ApplicationUpdate"},
    {ActorKind::queue, "scheduler", "Acknowledgement"},
    {ActorKind::queue, "queue", "Admit"},
    {ActorKind::application, "queue", "Admitted"},
    {ActorKind::application, "client", "Call"},
    {ActorKind::application, "client", "MasterCall"},
    {ActorKind::application, "scheduler", "ApplicationAnswer"},
    {ActorKind::application, "store", "StoreReply"},
    {ActorKind::application, "node", "ContainerNews"},
    {ActorKind::application, "scheduler", "ContainerChanges"},
    {ActorKind::scheduler, "application", "CommittedOutcomes"},
    {ActorKind::node, "scheduler", "NodeAnswer"},
    {ActorKind::node, "store", "StoreReply"},
    {ActorKind::node, "application", "Launch"},
    {ActorKind::node, "application", "StopOrder"},
    {ActorKind::node, "application", "Forget"},
    {ActorKind::node, "link", "Register"},
    {ActorKind::node, "link", "Report"},
    {ActorKind::store, "application", "StoreRequest"},
    {ActorKind::store, "node", "StoreRequest"},
    {ActorKind::metrics, "application", "Publication"},
    {ActorKind::metrics, "node", "Publication"},
    {ActorKind::agent, "link", "Welcome"},
    {ActorKind::agent, "link", "Launch"},
    {ActorKind::agent, "link", "Stop"},
    {ActorKind::agent, "link", "Forget"},
    {ActorKind::agent, "container", "ContainerRecord"},
    {ActorKind::agent, "worker", "ManagerMet"},
    {ActorKind::container, "agent", "Launch"},
    {ActorKind::container, "agent", "EndContainer"},
    {ActorKind::container, "worker", "ContainerRecord"},
});

bool is_a_step_of_work(uint64_t type) {
  return type == kType<wire::StoreRequest> || type == kType<wire::ApplicationUpdates> ||
         type == kType<wire::Launch> || type == kType<wire::Stop> || type == kType<wire::Forget> ||
         type == kType<wire::Register> || type == kType<wire::Admit>;
}

}  // namespace

// Each run favours some kinds and leaves others out, as one kind can hide what another would show.
Chaos::Chaos(Simulation& simulation, SimulatedCluster& cluster, Duration span)
    : simulation_(simulation),
      cluster_(cluster),
      left_(kFaultsInARun),
      longest_gap_(2 * span / kFaultsInARun) {
  while (kinds_.empty()) {
    for (size_t which = 0; which < kFaultKinds.size(); ++which) {
      kinds_.insert(kinds_.end(), kUsualShares[which] * below(4), which);
    }
  }
  simulation_.observe([this](const Address&, const Address&, const Message& each) { watch(each); });
  schedule();
}

int64_t Chaos::injected() const { return std::reduce(counts_.begin(), counts_.end()); }

// A random duration. Half are 3 ms or less, since races lie just after some other event.
Duration Chaos::up_to(Duration most) const {
  if (below(2) == 0) most = std::min(most, Duration(3000));
  return Duration(1 + below(static_cast<uint64_t>(most.count() + 1)));
}

Duration Chaos::lasting(Duration most) {
  const Duration span = up_to(most);
  calm_at_ = std::max(calm_at_, simulation_.now() + span + kRestartTime);
  return span;
}

void Chaos::schedule() {
  simulation_.after(up_to(2 * longest_gap_), [this] {
    if (left_ == 0) return;
    --left_;
    if (below(3) == 0) {
      ++armed_;
    } else {
      strike();
    }
    schedule();
  });
}

void Chaos::watch(const Message& message) {
  if (armed_ == 0 || !is_a_step_of_work(message.type()) || below(4) != 0) return;
  --armed_;
  simulation_.after(Duration(below(1000)), [this] { strike(); });
}

void Chaos::strike() {
  const size_t which = kinds_[below(kinds_.size())];
  which < kManagerRestart ? send_fault(static_cast<wire::FaultKind>(which))
                          : strike_from_outside(which);
}

void Chaos::strike_from_outside(size_t which) {
  const size_t node = below(cluster_.nodes().size());
  const bool on_agent = which == kAgentRestart || which == kAgentPause || which == kBrokenLink;
  if ((on_agent ? cluster_.agent_host(node) : cluster_.manager_host()) == nullptr) return;
  ++counts_.at(which);
  switch (which) {
    case kManagerRestart:
      return cluster_.kill_manager(lasting(kShortFault));
    case kAgentRestart:
      return cluster_.kill_agent(node, lasting(kShortFault));
    case kManagerPause:
      return cluster_.pause_manager(lasting(below(4) == 0 ? 3 * kNodeExpiry / 2 : kShortFault));
    case kAgentPause:
      return cluster_.pause_agent(node, lasting(below(4) == 0 ? 3 * kNodeExpiry / 2 : kShortFault));
    case kBrokenLink:
      return cluster_.cut_link(node, lasting(kLongestFault - kRestartTime));
    default:
      return fail_over();
  }
}

void Chaos::fail_over() {
  const Duration most = below(4) == 0 ? 3 * kNodeExpiry / 2 : 2 * kShortFault;
  Failover how{.lingers = std::max(lasting(most), lasting(most))};
  how.followers_lag = how.lingers;
  const uint64_t fate = below(3);
  if (fate == 0) how.paused = up_to(how.lingers);
  if (fate == 1) how.cut_from_store = how.lingers;
  cluster_.fail_over(how);
  // An agent whose connection breaks may find the deposed manager again.
  const size_t node = below(cluster_.nodes().size());
  simulation_.after(up_to(how.lingers), [this, node] { cluster_.cut_link(node, Duration(1)); });
}

std::string Chaos::any_actor(ActorKind kind) const {
  const size_t node = below(cluster_.nodes().size());
  const bool on_agent = kind == ActorKind::agent || kind == ActorKind::container;
  const Host* const host = on_agent ? cluster_.agent_host(node) : cluster_.manager_host();
  if (host == nullptr || below(2) == 0) return std::string(to_string(kind));
  const std::vector<Address> actors = host->all_of(kind);
  return (actors.empty() ? Address(kind) : actors[below(actors.size())]).to_string();
}

std::string Chaos::target_for(wire::FaultKind kind) const {
  switch (kind) {
    case wire::FaultKind::CUT:
      return any_actor(ActorKind::link);
    case wire::FaultKind::USAGE:
      return any_actor(ActorKind::agent);
    case wire::FaultKind::FAIL:
      return "store";
    case wire::FaultKind::KILL:
      return below(2) == 0 ? "manager" : any_actor(ActorKind::agent);
    default:
      return any_actor(kChaosTargets[below(kChaosTargets.size())]);
  }
}

void Chaos::choose_messages(wire::Fault::Builder fault) const {
  if (below(2) == 0) fault.setProbability(static_cast<double>(1 + below(9)) / 10);
  if (below(2) == 0) return;
  const Traffic& traffic = kTraffic[below(kTraffic.size())];
  fault.setTarget(any_actor(traffic.target));
  fault.setSender(traffic.sender);
  if (below(3) != 0) fault.setMessageType(traffic.type);
}

void Chaos::send_fault(wire::FaultKind kind) {
  using Kind = wire::FaultKind;
  const auto fault = Message::make<wire::Fault>([&](wire::Fault::Builder out) {
    out.setKind(kind);
    out.setTarget(target_for(kind));
    const bool long_one = below(kind == Kind::CUT || kind == Kind::USAGE ? 2 : 16) == 0;
    const Duration most = long_one ? 3 * kNodeExpiry / 2 : kShortFault;
    out.setDurationMicros(std::max(lasting(most), lasting(most)).count());
    if (kind == Kind::DROP || kind == Kind::DELAY || kind == Kind::REPEAT) choose_messages(out);
    if (kind == Kind::DELAY || (kind == Kind::REPEAT && below(2) == 0)) {
      out.setDelayMicros(up_to(kRestartTime).count());
    }
    if (kind == Kind::CUT) out.setDirection(static_cast<wire::LinkDirection>(below(3)));
    if (kind == Kind::FAIL && below(2) == 0) out.setProbability(0.5);
    // Memory never goes above 100%, for which the container would be killed.
    if (kind == Kind::USAGE) {
      out.setMemoryPercent(below(2) == 0 ? 100 : static_cast<int32_t>(below(100)));
      out.setCpuPercent(static_cast<int32_t>(below(200)));
    }
  });
  cluster_.inject(fault, [this, kind] { ++counts_.at(static_cast<size_t>(kind)); });
}

}  // namespace heddle
