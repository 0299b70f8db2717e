#include "tests/keys/behaviour.h"

#include <fmt/format.h>

#include <random>

#include "policies/admission/admission.h"
#include "policies/model/dynamic_queues.h"
#include "policies/model/input_error.h"
#include "policies/scheduler/scheduler.h"
#include "policies/shares/capacity.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

constexpr Resources kNodeSize{{8192, 8, 8}};
const User kUsers[] = {{"ana", {"ops"}}, {"bo", {"dev"}}, {"cy", {"dev"}}};

// A refusal's words are left out, since they may quote the key whose effect is in question.
template <class Question>
void note(std::string& record, Question question) {
  try {
    record += fmt::format("{} ", question());
  } catch (const InputError&) {
    record += "refused ";
  }
}

int64_t micros(const std::optional<Duration>& span) { return span.value_or(-1us).count(); }

void note_terms(std::string& record, const QueuePlan& plan, const QueueTree& tree, size_t position,
                const User& user) {
  const QueueSpec& leaf = tree[position];
  note(record, [&] { return (require_open(plan, tree, position, user), "open"); });
  note(record, [&] { return may_administer(plan, leaf.path, user); });
  for (const Resources size : {Resources{{1, 0, 1}}, {{1100, 3, 3}}, {{6000, 1}}, {{1024, 4}}}) {
    note(record, [&] {
      const Resources granted = normalize_request(plan, leaf, size, kNodeSize);
      return fmt::format("{},{},{}", granted[0], granted[1], granted[2]);
    });
  }
  note(record, [&] { return choose_label(leaf, std::nullopt); });
  note(record, [&] { return choose_label(leaf, "gpu"); });
  note(record, [&] { return choose_priority(plan, leaf, user, std::nullopt); });
  note(record, [&] { return choose_priority(plan, leaf, user, 3); });
  note(record, [&] { return micros(choose_lifetime(leaf, std::nullopt)); });
  note(record, [&] { return micros(choose_lifetime(leaf, 1h)); });
  note(record, [&] { return micros(idle_expiry(leaf)); });
}

class Workload {
 public:
  explicit Workload(const Configuration& configuration)
      : plan_(*configuration.plan),
        tree_(plan_.tree),
        scheduler_(configuration.plan, ContainerId::first_of_epoch(1)) {
    for (int index = 0; index < 6; ++index) {
      const std::string host = fmt::format("n{}", index);
      scheduler_.set_node({.name = host + ":1",
                           .host = host,
                           .rack = fmt::format("/r{}", index % 3),
                           .label = index == 5 && plan_.dialect == Dialect::capacity ? "gpu" : "",
                           .capacity = {{kNodeSize[0], kNodeSize[1]}},
                           .takes_opportunistic = true});
    }
  }

  std::string run() {
    for (uint32_t tick = 0; tick < 600; ++tick, now_ += 250ms) {
      // One queue has the cluster to itself at first, so that the others must take it back.
      if (tick % 12 == 0 && tick < 400) submit(tick / 12 + 1, tick < 100 ? 0 : draw(3));
      while (!ends_.empty() && ends_.begin()->first <= now_)
        release(ends_.extract(ends_.begin()).mapped());
      apply(scheduler_.pass(now_, SIZE_MAX));
    }
    return record_;
  }

 private:
  int64_t draw(int64_t below) { return static_cast<int64_t>(random_() % below); }

  void submit(uint32_t number, int64_t queue) {
    const User& user = kUsers[draw(3)];
    const auto priority = static_cast<int32_t>(draw(3));
    Ask tasks{.id = AskId{2}, .size = {{1024 * (1 + draw(2)), 1 + draw(3)}}, .count = 2 + draw(14)};
    if (draw(2) == 0) tasks.hosts = {"n1"}, tasks.racks = {"/r1"};
    if (number % 5 == 0 && plan_.dialect == Dialect::capacity) tasks.label = "gpu";
    try {
      const char* name = std::array{"a", "b", "p.x"}[queue];
      const size_t leaf = ensure_leaf(plan_, tree_, choose_queue(plan_, tree_, {user, name}));
      choose_label(tree_[leaf], tasks.label);
      const ApplicationId id{1, number};
      scheduler_.add_application({id, tree_[leaf].path, user.name, priority, now_});
      const Ask master{
          .id = AskId{1}, .size = {{1024, 1}}, .label = tasks.label, .count = 1, .master = true};
      scheduler_.set_ask(id, master, now_);
      jobs_[id] = {tasks, tasks.count};
    } catch (const InputError&) {
      record_ += "refused\n";
    }
  }

  void apply(const Decisions& decisions) {
    for (const Grant& grant : decisions.grants) {
      record_ += fmt::format("{} {} n{} {}\n", now_.time_since_epoch().count(),
                             to_string(grant.application), static_cast<int>(grant.node),
                             static_cast<int>(grant.execution));
      const Resources size = scheduler_.find(grant.id)->size();
      scheduler_.observe(grant.id, size[kMemory] / 3, size[kVcores] * 200);
      if (grant.ask == AskId{1}) {
        scheduler_.set_ask(grant.application, jobs_.at(grant.application).tasks, now_);
      } else {
        ends_.emplace(now_ + std::chrono::seconds(10 + 7 * (ends_.size() % 9)), grant.id);
      }
    }
    for (const Preemption& each : decisions.preemptions) {
      const auto victim = scheduler_.find(each.victim);
      record_ +=
          fmt::format("{} preempts {} {}\n", now_.time_since_epoch().count(),
                      victim ? to_string(victim->application) : "", static_cast<int>(each.step));
      if (each.step == Preemption::Step::taken) release(each.victim);
    }
  }

  void release(ContainerId id) {
    const auto container = scheduler_.find(id);
    if (!container) return;
    scheduler_.release(id);
    if (!container->master() && --jobs_.at(container->application).left > 0) return;
    scheduler_.finish_application(container->application);
    for (const Container& rest : scheduler_.containers_of(container->application))
      scheduler_.release(rest.id);
  }

  struct Job {
    Ask tasks;
    int64_t left = 0;
  };

  const QueuePlan& plan_;
  QueueTree tree_;
  Scheduler scheduler_;
  std::mt19937 random_{1};
  Time now_ = time_from_micros(0) + 1000h;
  std::map<ApplicationId, Job> jobs_;
  std::multimap<Time, ContainerId> ends_;
  std::string record_;
};

}  // namespace

std::string admission_record(const Configuration& configuration) {
  const QueuePlan& plan = *configuration.plan;
  QueueTree tree = plan.tree;
  std::string record;
  for (const User& account : kUsers) {
    const User user = plan.access.with_static_groups(account);
    note(record, [&] { return is_administrator(plan, user); });
    note(record, [&] { return (require_proxy(plan, {"portal"}, user, "192.0.2.1"), "proxied"); });
    for (const char* name : {"", "a", "b", "p.x", "p.y", "p.z", "p.deep.x"}) {
      note(record, [&] {
        const std::string path = choose_queue(plan, tree, {user, name, "report"});
        note_terms(record, plan, tree, ensure_leaf(plan, tree, path), user);
        return path;
      });
    }
  }
  for (const auto& [queue, user] : compute_application_caps(plan, tree, {{"", kNodeSize}}))
    record += fmt::format("{},{} ", queue, user);
  for (const auto& [least, most] : compute_capacities(plan, tree, "", {{65'536, 64, 64}}))
    record += fmt::format("{},{},{},{} ", least[0], least[2], most[0], most[2]);
  const NodeRules& nodes = configuration.nodes;
  return record + fmt::format("{} {} {}", nodes.refusal("n1", "n1:1").has_value(), nodes.rack("n1"),
                              nodes.drain_seconds("n1", "n1:1", std::nullopt));
}

std::string scheduling_record(const Configuration& configuration) {
  return Workload(configuration).run();
}

}  // namespace heddle
