// Heddle's side of the comparison, for what `heddle check` does not print. Reads one case a line,
// plays it against the scheduler, and prints one answer a line, as yarn/Reference.java does.
#include <iostream>
#include <nlohmann/json.hpp>

#include "policies/config/configuration.h"
#include "policies/model/dynamic_queues.h"
#include "policies/scheduler/scheduler.h"
#include "policies/shares/master_limit.h"

namespace heddle {
namespace {

using Json = nlohmann::json;

constexpr AskId kMasterAsk{0};
constexpr AskId kTaskAsk{1};

class Play {
 public:
  Play(std::shared_ptr<const QueuePlan> plan, Json test_case)
      : plan_(std::move(plan)),
        tree_(plan_->tree),
        scheduler_(plan_, ContainerId::first_of_epoch(1)),
        case_(std::move(test_case)) {}

  Json answer() {
    set_nodes(false);
    submit();
    pass();
    Json answer{{"queues", describe_queues()}};
    if (case_.at("saturate")) answer["containers"] = saturate();
    answer["audit"] = scheduler_.audit();
    return answer;
  }

 private:
  static ApplicationId id_of(size_t index) { return {1, static_cast<uint32_t>(index + 1)}; }

  Resources dense(const Json& amounts) const {
    NamedResources named;
    for (const auto& [type, amount] : amounts.items()) named.push_back({type, amount});
    return plan_->types.dense(named);
  }

  Json named(const Resources& resources) const {
    Json amounts;
    for (const auto& [type, amount] : plan_->types.named(resources)) amounts[type] = amount;
    return amounts;
  }

  // Nodes that take no work stand for YARN's before their first heartbeat.
  void set_nodes(bool takes_work) {
    for (size_t index = 0; const Json& node : case_.at("nodes")) {
      const std::string host = "n" + std::to_string(index++);
      scheduler_.set_node({.name = host + ":1",
                           .host = host,
                           .label = node.at("label"),
                           .capacity = dense(node.at("size")),
                           .takes_work = takes_work});
    }
  }

  void submit() {
    for (size_t index = 0; const Json& application : case_.at("applications")) {
      now_ += std::chrono::milliseconds(1);
      scheduler_.add_application(
          {id_of(index), application.at("queue"), application.at("user"), 0, now_});
      ask(index++, kMasterAsk, 1);
    }
  }

  void ask(size_t index, AskId id, int64_t count) {
    const Json& application = case_.at("applications").at(index);
    const QueueSpec& leaf =
        tree_[ensure_leaf(*plan_, tree_, application.at("queue").get<std::string>())];
    scheduler_.set_ask(id_of(index),
                       {.id = id,
                        .size = normalize_request(*plan_, leaf, dense(application.at("size")),
                                                  scheduler_.largest_node()),
                        .label = application.at("label"),
                        .count = count,
                        .priority = id == kMasterAsk ? 0 : 1,
                        .master = id == kMasterAsk},
                       now_);
  }

  // A second apart, so that whatever the scheduler puts off for a moment happens too.
  void pass() {
    do {
      now_ += std::chrono::seconds(1);
    } while (!scheduler_.pass(now_, SIZE_MAX).grants.empty());
  }

  Json saturate() {
    set_nodes(true);
    pass();
    const size_t applications = case_.at("applications").size();
    for (size_t index = 0; index < applications; ++index) {
      if (scheduler_.containers_of(id_of(index)).empty()) continue;
      ask(index, kTaskAsk, case_.at("applications").at(index).at("tasks"));
    }
    pass();
    Json held = Json::array();
    for (size_t index = 0; index < applications; ++index) {
      held.push_back(scheduler_.containers_of(id_of(index)).size());
    }
    return held;
  }

  Json describe_partition(const QueueSpec& queue, const PartitionFigures& figures,
                          const Resources& size) const {
    Json partition{{"min", named(figures.minimum)}, {"max", named(figures.maximum)}};
    const bool fair = plan_->dialect == Dialect::fair;
    if (fair) partition["fair_share"] = named(figures.fair_share);
    if (!queue.leaf) return partition;
    const MasterLimitBasis idle{.label = figures.label,
                                .partition_size = size,
                                .minimum = figures.minimum,
                                .maximum = figures.maximum,
                                .reachable = figures.maximum,
                                .fair_share = figures.fair_share};
    if (const auto limit = master_limit(*plan_, queue, idle)) {
      partition["master_limit"] = named(*limit);
    }
    const auto of_user = user_master_limit(*plan_, queue, idle, 1, Fraction::whole(1));
    if (of_user && !fair) partition["user_master_limit"] = named(*of_user);
    return partition;
  }

  Json describe_queues() {
    const PartitionSizes sizes = scheduler_.partition_sizes();
    const std::vector<ApplicationCaps> caps = compute_application_caps(*plan_, tree_, sizes);
    Json queues;
    for (const QueueFigures& figures : scheduler_.take_queue_changes(true).changed) {
      const size_t position = tree_.find(figures.path).value();
      const QueueSpec& queue = tree_[position];
      Json& entry = queues[figures.path];
      for (const auto& [label, size] : sizes) {
        const auto found = std::ranges::find(figures.partitions, label, &PartitionFigures::label);
        entry["partitions"][label] = describe_partition(
            queue, found != figures.partitions.end() ? *found : PartitionFigures{.label = label},
            size);
      }
      if (queue.leaf && plan_->dialect == Dialect::capacity) {
        entry["max_applications"] = caps[position].queue;
        entry["max_applications_per_user"] = caps[position].user;
      }
      entry["max_running_applications"] = queue.max_running_applications.value_or(INT32_MAX);
    }
    return queues;
  }

  std::shared_ptr<const QueuePlan> plan_;
  QueueTree tree_;
  Scheduler scheduler_;
  Json case_;
  Time now_ = time_from_micros(0) + std::chrono::hours(1);
};

Json answer_case(const Json& test_case) {
  const Configuration configuration =
      load_configuration({.folder = test_case.at("folder").get<std::string>()});
  if (!configuration.plan) return nullptr;
  return Play(configuration.plan, test_case).answer();
}

}  // namespace
}  // namespace heddle

int main() {
  try {
    for (std::string line; std::getline(std::cin, line);) {
      std::cout << heddle::answer_case(nlohmann::json::parse(line)) << '\n';
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
