#include "tests/policies/scheduler/random_cluster.h"

#include <fmt/format.h>

#include "policies/shares/measure.h"

namespace heddle {
namespace {

const std::vector<std::string> kRandomLeaves{"p.a", "p.b", "c", "d"};
const std::vector<std::string> kRandomUsers{"ana", "bo", "cy"};

std::string random_capacity_queue(Dice& dice, const std::string& name, int capacity) {
  std::string text;
  const auto set = [&](int percent, std::string_view key, const auto& value) {
    if (dice.chance(percent)) text += fmt::format("root.{}.{}={};", name, key, value);
  };
  set(100, "capacity", capacity);
  set(100, "accessible-node-labels", "gpu");
  set(100, "accessible-node-labels.gpu.capacity", capacity);
  set(40, "maximum-capacity", dice.between(std::max(capacity, 30), 100));
  set(15, "max-parallel-apps", dice.between(1, 3));
  set(10, "disable_preemption", "true");
  if (name == "p") return text;
  set(80, "user-limit-factor", dice.chance(60) ? -1 : dice.between(1, 3));
  const bool shares_among_users = dice.chance(50);
  set(shares_among_users ? 100 : 0, "minimum-user-limit-percent", dice.between(10, 60));
  set(30, "user-settings.bo.weight", shares_among_users && dice.chance(50) ? "1.5" : "0.5");
  set(40, "ordering-policy", "fair");
  return text;
}

std::string random_fair_queue(Dice& dice, const std::string& name, const std::string& children) {
  std::string text;
  const auto set = [&](int percent, std::string_view element, const auto& value) {
    if (dice.chance(percent)) text += fmt::format("<{0}>{1}</{0}>", element, value);
  };
  set(50, "weight", dice.between(1, 4));
  set(30, "minResources", fmt::format("{} mb, 2 vcores", 1024 * dice.between(1, 8)));
  set(40, "maxResources", fmt::format("{}%", dice.between(30, 90)));
  set(15, "maxRunningApps", dice.between(1, 3));
  set(10, "allowPreemptionFrom", "false");
  set(children.empty() ? 30 : 0, "schedulingPolicy", dice.chance(50) ? "fifo" : "fair");
  return fmt::format("<queue name=\"{}\">{}{}</queue>", name, text, children);
}

NodeKind random_kind(Dice& dice) { return dice.chance(70) ? NodeKind::agent : NodeKind::stock; }

// Whether the ask wanted a container there.
bool count_off(const std::vector<std::string>& names, std::vector<int64_t>& counts,
               const std::string& name) {
  const auto position = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
  if (position == names.size() || (!counts.empty() && counts[position] == 0)) return false;
  if (!counts.empty()) --counts[position];
  return true;
}

}  // namespace

RandomPlan::RandomPlan(Dice& dice, bool fair, const Features& features) : settings(kWithGpus) {
  if (features.over_allocation) settings += kOverAllocation;
  if (dice.chance(30)) settings += "heddle.placement.node-choice=pack;";
  if (fair) {
    if (features.preemption) settings += "yarn.scheduler.fair.preemption=true;";
    allocations =
        "<defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>"
        "<defaultMinSharePreemptionTimeout>2</defaultMinSharePreemptionTimeout>";
    if (dice.chance(50))
      allocations += "<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>";
    if (dice.chance(20)) allocations += "<userMaxAppsDefault>2</userMaxAppsDefault>";
    std::string children = random_fair_queue(dice, "a", "");
    children += random_fair_queue(dice, "b", "");
    allocations += random_fair_queue(dice, "p", children);
    allocations += random_fair_queue(dice, "c", "");
    if (dice.chance(80)) allocations += random_fair_queue(dice, "d", "");
    return;
  }
  if (dice.chance(50)) settings += kDominant;
  if (dice.chance(40)) settings += "heddle.node-labels.non-exclusive=gpu;";
  if (features.preemption) {
    settings += dice.chance(70) ? kUnpacedPreemption : kPreemption;
    if (dice.chance(50)) settings += kPreemptionKey + "intra-queue-preemption.enabled=true;";
    if (dice.chance(30)) {
      settings += kPreemptionKey + "intra-queue-preemption.preemption-order-policy=priority_first;";
    }
  }
  const bool has_d = dice.chance(80);
  const int p = dice.between(10, 60);
  const int a = dice.between(0, 100);
  const int c = has_d ? dice.between(0, 100 - p) : 100 - p;
  settings += has_d ? "root.queues=p,c,d;" : "root.queues=p,c;";
  settings += "root.p.queues=a,b;" + random_capacity_queue(dice, "p", p);
  settings += random_capacity_queue(dice, "p.a", a);
  settings += random_capacity_queue(dice, "p.b", 100 - a);
  settings += random_capacity_queue(dice, "c", c);
  if (has_d) settings += random_capacity_queue(dice, "d", 100 - p - c);
}

RandomCluster::RandomCluster(uint64_t seed, const Features& features)
    : dice(seed),
      features(features),
      fair(dice.chance(35)),
      configuration(dice, fair, features),
      s(configuration.settings, configuration.allocations),
      many_sizes_(dice.chance(25)) {
  for (int nodes = dice.between(2, 9); nodes > 0; --nodes) {
    const int size = 4 * dice.between(1, 4);
    s.add_nodes(1, gib(size, size, dice.between(0, 2)),
                {.rack = dice.chance(50) ? "/east" : "/west",
                 .label = !fair && dice.chance(20) ? "gpu" : "",
                 .takes_opportunistic = dice.chance(80),
                 .traits = {random_kind(dice)}});
  }
  // More sizes than have bits, all waiting for ever, so that later ones are odd.
  if (many_sizes_) {
    const ApplicationId hoarder = s.submit("c", "hoarder");
    for (int size = dice.between(56, 64); size > 0; --size) s.ask(hoarder, 1, gib(100 + size));
  }
}

void RandomCluster::submit() {
  const std::string& queue = dice.pick(kRandomLeaves);
  const std::string& user = dice.pick(kRandomUsers);
  const auto kind = dice.chance(20) ? std::optional(random_kind(dice)) : std::nullopt;
  jobs[s.submit(queue, user, dice.between(0, 2), kind)] = {.queue = "root." + queue,
                                                           .node_kind = kind};
}

void RandomCluster::choose_places(Ask& ask) {
  ask.strict_locality = dice.chance(30);
  ask.hosts = ask.racks = {};
  ask.host_counts = ask.rack_counts = {};
  if (dice.chance(20)) {
    const std::set<std::string> hosts{dice.pick(s.nodes).host, dice.pick(s.nodes).host};
    ask.hosts.assign(hosts.begin(), hosts.end());
  }
  if (dice.chance(12)) ask.racks = {"/east"};
  if (dice.chance(50)) return;
  while (ask.host_counts.size() < ask.hosts.size()) ask.host_counts.push_back(dice.between(0, 3));
  if (!ask.racks.empty()) ask.rack_counts = {dice.between(0, 4)};
}

Ask RandomCluster::random_ask(bool may_be_master) {
  Ask ask{.size = gib(dice.chance(60) ? 1 : dice.between(2, 8)),
          .label = !fair && dice.chance(15) ? "gpu" : "",
          .priority = dice.between(0, 2),
          .master = may_be_master && dice.chance(40),
          .needs_guarantee = dice.chance(20)};
  ask.size[kVcores] = dice.between(1, 2);
  ask.size[kGpus] = dice.chance(10) ? 1 : 0;
  ask.count = ask.master ? 1 : dice.between(1, 20);
  if (dice.chance(30)) ask.unrounded.memory_mb = ask.size[kMemory] - dice.between(1, 1000);
  choose_places(ask);
  return ask;
}

void RandomCluster::ask() {
  auto& [id, job] = dice.pick(jobs);
  if (job.finished) return;
  const Ask like = random_ask(job.asks.empty());
  const Ask ask = s.ask(id, like.count, like.size, like);
  job.asks[ask.id] = ask;
}

void RandomCluster::reuse_id(Job& job, Ask& ask) {
  const AskId id = ask.id;
  ask = random_ask(id == job.asks.begin()->first);
  ask.id = id;
}

void RandomCluster::change_ask(ApplicationId id, Job& job) {
  Ask& ask = dice.pick(job.asks).second;
  if (dice.chance(20)) {
    s.scheduler.retire_ask(id, ask.id);
    if (dice.chance(50)) return static_cast<void>(job.asks.erase(AskId(ask.id)));
    reuse_id(job, ask);
  } else if (dice.chance(30)) {
    choose_places(ask);
  } else {
    ask.count = dice.between(0, ask.master ? 1 : 10);
    if (dice.chance(20)) ask.priority = dice.between(0, 2);
  }
  s.scheduler.set_ask(id, ask, s.now);
}

void RandomCluster::change_application(ApplicationId id, Job& job) {
  const int roll = dice.between(1, 14);
  if (roll <= 3) {
    s.scheduler.finish_application(id);
    job.finished = true;
    job.asks.clear();
  } else if (roll <= 6) {
    job.blacklist = {dice.pick(s.nodes).host, dice.chance(25) ? "/west" : dice.pick(s.nodes).host};
    s.scheduler.set_blacklist(id, job.blacklist);
  } else if (roll <= 9) {
    job.queue = "root." + dice.pick(kRandomLeaves);
    s.scheduler.move_application(id, job.queue);
  } else if (roll <= 12) {
    s.scheduler.set_priority(id, dice.between(0, 2));
  } else {
    s.scheduler.reset_asks(id);
    for (auto& [ask_id, ask] : job.asks) {
      ask.grants_seen = 0;
      if (dice.chance(20)) reuse_id(job, ask);
      if (dice.chance(20)) ask.count = 0;
      if (ask.count > 0) s.scheduler.set_ask(id, ask, s.now);
    }
  }
}

void RandomCluster::disturb() {
  if (jobs.empty()) submit();
  auto& [id, job] = dice.pick(jobs);
  const int roll = dice.between(1, 110);
  if (roll <= 8) {
    submit();
  } else if (roll <= 28) {
    ask();
  } else if (roll <= 38 && !job.asks.empty()) {
    change_ask(id, job);
  } else if (roll <= 70 && !containers.empty()) {
    release(!taken.empty() ? *taken.begin() : dice.pick(containers).first);
  } else if (roll <= 84) {
    change_application(id, job);
  } else if (roll <= 96) {
    for (const auto& [container, held] : containers) {
      if (dice.chance(50)) s.scheduler.observe(container, dice.between(0, 1024), 100);
    }
  } else if (roll <= 99) {
    change_node();
  } else if (roll <= 100) {
    configuration = RandomPlan(dice, fair, features);
    s.reload(configuration.settings, configuration.allocations);
  } else {
    s.now += std::chrono::seconds(dice.chance(90) ? dice.between(1, 10) : 400);
  }
}

void RandomCluster::change_node() {
  NodeSpec& node = dice.pick(s.nodes);
  const int roll = dice.between(1, 5);
  if (roll == 1) {
    for (const Container& lost : s.scheduler.remove_node(s.scheduler.set_node(node))) {
      EXPECT_EQ(containers.erase(lost.id), 1);
      taken.erase(lost.id);
    }
    node.takes_work = false;
    return;
  }
  node.takes_work = roll != 2;
  if (roll == 3) node.capacity[kMemory] = 4096 * dice.between(1, 4);
  if (roll == 4 && !fair) node.label = dice.chance(30) ? "gpu" : "";
  if (roll == 5) node.traits.kind = random_kind(dice);
  s.scheduler.set_node(node);
}

void RandomCluster::release(ContainerId container) {
  s.scheduler.release(container);
  containers.erase(container);
  taken.erase(container);
}

void RandomCluster::replace(ContainerId container) {
  const Container lost = containers.at(container);
  release(container);
  Job& job = jobs.at(lost.application);
  if (job.finished) return;
  Ask& ask = job.asks.at(lost.ask);
  ++ask.count;
  s.scheduler.set_ask(lost.application, ask, s.now);
}

void RandomCluster::withdraw_all_asks() {
  for (auto& [id, job] : jobs) {
    for (auto& [ask_id, ask] : job.asks) {
      ask.count = 0;
      s.scheduler.set_ask(id, ask, s.now);
    }
  }
}

Decisions RandomCluster::pass_until_idle() {
  Decisions all;
  do {
    const auto budget = static_cast<size_t>(dice.between(1, 30));
    const Decisions decisions = s.scheduler.pass(s.now, budget);
    EXPECT_LE(decisions.grants.size(), budget);
    for (const Grant& grant : decisions.grants) check_grant(grant);
    for (const ContainerId promoted : decisions.promotions) {
      EXPECT_EQ(containers.at(promoted).execution, ExecutionType::opportunistic);
      containers.at(promoted).execution = ExecutionType::guaranteed;
      check_room(containers.at(promoted));
      history += fmt::format("^{} ", promoted.sequence());
    }
    for (const Preemption& preemption : decisions.preemptions) {
      if (preemption.step == Preemption::Step::taken) taken.insert(preemption.victim);
      history += fmt::format("!{} ", preemption.victim.sequence());
    }
    std::ranges::copy(decisions.grants, std::back_inserter(all.grants));
    std::ranges::copy(decisions.promotions, std::back_inserter(all.promotions));
    std::ranges::copy(decisions.preemptions, std::back_inserter(all.preemptions));
    all.next_pass = decisions.next_pass;
  } while (all.next_pass == s.now);
  EXPECT_EQ(s.scheduler.audit(), std::vector<std::string>{});
  return all;
}

void RandomCluster::check_grant(const Grant& grant) {
  const Container container = containers[grant.id] = s.scheduler.find(grant.id).value();
  containers[grant.id].execution = grant.execution;
  Job& job = jobs.at(grant.application);
  Ask& ask = job.asks.at(grant.ask);
  const NodeSpec& node = node_of(container);
  history +=
      fmt::format("{}:{}@{} ", grant.application.sequence, static_cast<int>(grant.ask), node.host);
  EXPECT_GE(--ask.count, 0);
  ++ask.grants_seen;
  EXPECT_EQ(container.size(), ask.size);
  EXPECT_TRUE(node.takes_work);
  EXPECT_EQ(std::ranges::count(job.blacklist, node.host), 0);
  EXPECT_EQ(std::ranges::count(job.blacklist, node.rack), 0);
  EXPECT_EQ(job.node_kind.value_or(node.traits.kind), node.traits.kind);
  EXPECT_TRUE(node.label == ask.label ||
              (ask.label.empty() && !s.plan->placement.shared_labels.empty()));
  const bool on_host = count_off(ask.hosts, ask.host_counts, node.host);
  const bool in_rack = count_off(ask.racks, ask.rack_counts, node.rack);
  EXPECT_TRUE(on_host || in_rack || !ask.strict_locality ||
              (ask.hosts.empty() && ask.racks.empty()));
  if (grant.execution == ExecutionType::guaranteed) return check_room(container);
  EXPECT_TRUE(node.takes_opportunistic && !ask.master && !ask.needs_guarantee &&
              ask.size[kGpus] == 0);
}

// The node, and each queue above the container, must have had room in the types that it needs.
void RandomCluster::check_room(const Container& container) {
  const Resources need = engine::need_of(s.plan->calculator, container.size());
  const NodeSpec& node = node_of(container);
  Resources room = node.capacity + container.size();
  for (const auto& [id, other] : containers) {
    if (other.node == container.node && other.execution == ExecutionType::guaranteed)
      room -= other.size();
  }
  EXPECT_TRUE(engine::fits(need, room)) << node.name;
  if (node.label != container.label()) return;
  const std::string leaf = jobs.at(container.application).queue + ".";
  for (const QueueFigures& queue : s.scheduler.take_queue_changes(true).changed) {
    if (!leaf.starts_with(queue.path + ".")) continue;
    for (const PartitionFigures& in : queue.partitions) {
      if (in.label != node.label) continue;
      EXPECT_TRUE(engine::fits(need, in.maximum - in.used + container.size())) << queue.path;
    }
  }
}

PartitionFigures RandomCluster::figures(const std::string& path, const std::string& label) {
  for (const QueueFigures& queue : s.scheduler.take_queue_changes(true).changed) {
    for (const PartitionFigures& in : queue.partitions) {
      if (queue.path == path && in.label == label) return in;
    }
  }
  return {};
}

const NodeSpec& RandomCluster::node_of(const Container& container) const {
  return s.nodes.at(static_cast<size_t>(container.node));
}

}  // namespace heddle
