#pragma once

#include <gtest/gtest.h>

#include <ostream>

#include "policies/scheduler/scheduler.h"
#include "tests/policies/config/plan_text.h"

namespace heddle {

using namespace std::chrono_literals;

inline constexpr size_t kGpus = 2;

constexpr Resources gib(int64_t gibibytes, int64_t vcores = 1, int64_t gpus = 0) {
  return {{gibibytes * 1024, vcores, gpus}};
}

inline std::shared_ptr<const ContainerSpec> spec_of(const Resources& size) {
  return std::make_shared<const ContainerSpec>(ContainerSpec{.size = size});
}

inline std::ostream& operator<<(std::ostream& out, const Resources& resources) {
  return out << '<' << resources[kMemory] << ',' << resources[kVcores] << ',' << resources[kGpus]
             << '>';
}

// Settings that many scenarios share.
inline const std::string kDominant = ".resource-calculator=DominantResourceCalculator;";
inline const std::string kWithGpus = "yarn.resource-types=yarn.io/gpu;";
inline const std::string kOneQueue = "root.queues=a; root.a.capacity=100;";
// Either may borrow the whole cluster.
inline const std::string kHalves =
    "root.queues=a,b; root.a.capacity=50; root.b.capacity=50;"
    "root.a.user-limit-factor=-1; root.b.user-limit-factor=-1;";
inline const std::string kGpuLabel =
    "root.a.accessible-node-labels=gpu; root.a.accessible-node-labels.gpu.capacity=100;";
inline const std::string kPreemptionKey = "yarn.resourcemanager.monitor.capacity.preemption.";
inline const std::string kPreemption = "yarn.resourcemanager.scheduler.monitor.enable=true;";
inline const std::string kUnpacedPreemption = kPreemption + kPreemptionKey +
                                              "total_preemption_per_round=1;" + kPreemptionKey +
                                              "natural_termination_factor=1;";
inline const std::string kOverAllocation =
    "yarn.nodemanager.overallocation.general-utilization-threshold=0.75;";

// A scheduler with a clock. Its ledger is audited after every pass. Nodes are hosts n0, n1, ...
class Scenario {
 public:
  explicit Scenario(std::string_view settings, std::string_view allocations = "")
      : plan(plan_from_text(settings, allocations)),
        scheduler(plan, ContainerId::first_of_epoch(1)) {}

  void reload(std::string_view settings, std::string_view allocations = "") {
    plan = plan_from_text(settings, allocations);
    scheduler.set_plan(plan);
  }

  void add_nodes(int count, const Resources& capacity, NodeSpec like = {}) {
    for (int added = 0; added < count; ++added) {
      like.host = "n" + std::to_string(nodes.size());
      like.name = like.host + ":1";
      like.capacity = capacity;
      nodes.push_back(like);
      scheduler.set_node(like);
    }
  }

  // `queue` follows "root.".
  ApplicationId submit(const std::string& queue, const std::string& user = "ana",
                       int32_t priority = 0, std::optional<NodeKind> node_kind = {}) {
    const ApplicationId id{1, ++applications_};
    scheduler.add_application({id, "root." + queue, user, priority, now, node_kind});
    return id;
  }

  // Returns the ask as sent, under an id of its own.
  Ask ask(ApplicationId application, int64_t count, const Resources& size, Ask like = {}) {
    like.id = AskId{++asks_};
    like.count = count;
    like.size = size;
    scheduler.set_ask(application, like, now);
    return like;
  }

  // Submits, asks and passes.
  ApplicationId run(const std::string& queue, int64_t count, const Resources& size,
                    const std::string& user = "ana", const Ask& like = {}) {
    const ApplicationId application = submit(queue, user);
    ask(application, count, size, like);
    pass();
    return application;
  }

  Decisions pass() {
    Decisions decisions = scheduler.pass(now, SIZE_MAX);
    next_pass = decisions.next_pass;
    preemptions.insert(preemptions.end(), decisions.preemptions.begin(),
                       decisions.preemptions.end());
    EXPECT_EQ(scheduler.audit(), std::vector<std::string>{});
    return decisions;
  }

  // Passes whenever the scheduler asks to, and releases each victim as it is taken.
  void wait(Duration span) {
    const Time end = now + span;
    for (next_pass = now; next_pass && *next_pass <= end;) {
      now = *next_pass;
      for (const Preemption& preemption : pass().preemptions) {
        if (preemption.step != Preemption::Step::taken) continue;
        scheduler.release(preemption.victim);
        next_pass = now;
      }
    }
    now = end;
  }

  // Releases its oldest containers, with a pass after each.
  void complete(ApplicationId application, int count = 1) {
    for (int released = 0; released < count; ++released) {
      scheduler.release(scheduler.containers_of(application).at(0).id);
      pass();
    }
  }

  void finish(ApplicationId application) {
    scheduler.finish_application(application);
    for (const Container& container : scheduler.containers_of(application)) {
      scheduler.release(container.id);
    }
    pass();
  }

  int held(ApplicationId application, ExecutionType execution = ExecutionType::guaranteed) const {
    return static_cast<int>(
        std::ranges::count(scheduler.containers_of(application), execution, &Container::execution));
  }

  // "n0 n2", by age.
  std::string hosts_of(ApplicationId application) const {
    std::string hosts;
    for (const Container& container : scheduler.containers_of(application)) {
      hosts += (hosts.empty() ? "" : " ") + nodes.at(static_cast<size_t>(container.node)).host;
    }
    return hosts;
  }

  QueueFigures figures(const std::string& queue) {
    for (QueueFigures& figures : scheduler.take_queue_changes(true).changed) {
      if (figures.path == "root." + queue) return figures;
    }
    throw std::out_of_range("no queue root." + queue);
  }

  // "code: message", a line for each reason.
  std::string why(ApplicationId application) {
    std::string lines;
    for (const WaitReason& reason : scheduler.why(application, now)) {
      lines += (lines.empty() ? "" : "\n") + reason.code + ": " + reason.message;
    }
    return lines;
  }

  int count(Preemption::Step step) const {
    return static_cast<int>(std::ranges::count(preemptions, step, &Preemption::step));
  }

  std::shared_ptr<const QueuePlan> plan;
  Scheduler scheduler;
  Time now = time_from_micros(0) + 1000h;
  std::optional<Time> next_pass;
  std::vector<NodeSpec> nodes;
  std::vector<Preemption> preemptions;

 private:
  uint32_t applications_ = 0;
  uint32_t asks_ = 0;
};

}  // namespace heddle
