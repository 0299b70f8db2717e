#include <fmt/format.h>

#include <regex>

#include "tests/policies/scheduler/random_cluster.h"

// An operator who does what `why` suggests, knowing nothing but the answer.
namespace heddle {
namespace {

// What lifts each key, by its ending, or each element.
const std::map<std::string, std::string> kLiftingValues{
    {"maximum-capacity", "100"},
    {"max-parallel-apps", "1000"},
    {"user-limit-factor", "-1"},
    {"minimum-user-limit-percent", "100"},
    {"maximum-am-resource-percent", "1000"},
    {"disable_preemption", "false"},
    {"max_ignored_over_capacity", "0"},
    {"observe_only", "false"},
    {"enable", "true"},
    {"preemption", "true"},
    {"cluster-utilization-threshold", "0"},
    {"weight", "1"},
    {"<weight>", "1000000"},
    {"<minResources>", "0 mb, 0 vcores"},
    {"<maxResources>", "100%"},
    {"<maxChildResources>", "100%"},
    {"<queueMaxResourcesDefault>", "100%"},
    {"<maxRunningApps>", "1000"},
    {"<queueMaxAppsDefault>", "1000"},
    {"<userMaxAppsDefault>", "1000"},
    {"<maxAMShare>", "-1"},
    {"<queueMaxAMShareDefault>", "-1"},
    {"<allowPreemptionFrom>", "true"},
    {"<fairSharePreemptionThreshold>", "1"},
    {"<defaultFairSharePreemptionThreshold>", "1"},
    {"<defaultQueueSchedulingPolicy>", "drf"},
    {"<defaultFairSharePreemptionTimeout>", "5"}};

const std::string& lifting_value(const std::string& name) {
  if (!kLiftingValues.contains(name)) throw std::out_of_range("nothing is known to lift " + name);
  return kLiftingValues.at(name);
}

// These have no default, so the answer must name the very one that is written.
bool must_be_written(std::string_view name) {
  return name.ends_with("maximum-capacity") || name.ends_with("max-parallel-apps") ||
         name.ends_with("disable_preemption") || name.ends_with("Resources>") ||
         name.ends_with("Apps>") || name.ends_with("AppsDefault>") ||
         name.ends_with("ResourcesDefault>");
}

class Operator {
 public:
  Operator(RandomCluster& cluster, ApplicationId id)
      : s_(cluster.s), id_(id), job_(cluster.jobs.at(id)), configuration_(cluster.configuration) {}

  // Returns what it did, in a word or a key.
  std::string follow(const WaitReason& reason) {
    static const std::regex waits(
        "holds out|can make room|is making room|Preemption waits|keeps off|joins them each");
    static const std::regex names_node(R"(n(\d+):1 (?:is large enough|has room), but (.*))");
    static const std::regex names_key(R"(\((yarn\.(?:scheduler|resourcemanager)[\w.*-]*\w))");
    static const std::regex names_element(R"(\((<\w+>)(?: of ([\w.]+))?)");
    const std::string text = reason.message.substr(0, reason.message.find(" Within its queue"));
    std::smatch found;
    if (std::regex_search(text, waits)) return wait();
    if (std::regex_search(text, found, names_node)) return open(std::stoul(found[1]), found[2]);
    if (text.find("no longer in the configuration") != std::string::npos) return move();
    if (text.find("only more nodes") != std::string::npos) return add_node();
    if (std::regex_search(text, found, names_key)) return set_key(found[1]);
    if (std::regex_search(text, found, names_element)) return set_element(found[1], found[2]);
    return add_node();
  }

 private:
  std::string wait() {
    s_.wait(20min);
    return "wait";
  }

  std::string move() {
    s_.scheduler.move_application(id_, "root.c");
    return "move";
  }

  std::string add_node() {
    for (const char* label : {"", "gpu"}) {
      s_.add_nodes(1, gib(9000, 9000, 900),
                   {.label = label, .traits = {job_.node_kind.value_or(NodeKind::agent)}});
    }
    // A node that is new is not among any ask's places.
    relax();
    return "add a node";
  }

  std::string relax() {
    for (auto& [ask_id, ask] : job_.asks) {
      ask.strict_locality = false;
      s_.scheduler.set_ask(id_, ask, s_.now);
    }
    return "relax";
  }

  std::string open(size_t number, const std::string& bar) {
    NodeSpec& node = s_.nodes.at(number);
    if (bar.starts_with("is not among the hosts")) return relax();
    if (bar.starts_with("is on the application's blacklist")) {
      s_.scheduler.set_blacklist(id_, {});
      return "clear the blacklist";
    }
    if (bar.starts_with("takes no work")) node.takes_work = true;
    if (bar.starts_with("is not among the")) node.traits.kind = job_.node_kind.value();
    if (bar.starts_with("has "))
      node.label = bar.find("for label gpu") != std::string::npos ? "gpu" : "";
    s_.scheduler.set_node(node);
    return node.name + " " + bar.substr(0, 12);
  }

  std::string set_key(const std::string& key) {
    const std::string ending = key.substr(key.rfind('.') + 1);
    std::string& settings = configuration_.settings;
    if (must_be_written(key)) {
      const std::string written = key.substr(std::string_view("yarn.scheduler.capacity.").size());
      EXPECT_NE(settings.find(written + '='), std::string::npos) << key;
    }
    if (ending == "capacity") {
      give_whole_capacity(key);
    } else {
      settings += fmt::format(";{}={};", key, lifting_value(ending));
    }
    // A weight above 1 needs a lower percentage.
    if (ending == "minimum-user-limit-percent")
      settings = std::regex_replace(settings, std::regex("weight=1.5"), "weight=1");
    s_.reload(settings, configuration_.allocations);
    return key;
  }

  // Its siblings' capacities must make way.
  void give_whole_capacity(const std::string& key) {
    const size_t start = key.find("root.");
    const size_t end = std::min(key.find(".accessible-node-labels"), key.rfind('.'));
    const QueueTree& tree = s_.plan->tree;
    const QueueSpec& queue = tree[tree.find(key.substr(start, end - start)).value()];
    for (const size_t sibling : tree[queue.parent.value()].children) {
      for (const char* ending : {"capacity", "accessible-node-labels.gpu.capacity"}) {
        configuration_.settings +=
            fmt::format(";{}.{}={:d}w;", tree[sibling].path, ending, &tree[sibling] == &queue);
      }
    }
    configuration_.settings += queue.path + ".maximum-capacity=100;";
  }

  // A queue that is declared again is merged, and the last element counts.
  std::string set_element(const std::string& element, const std::string& path) {
    if (must_be_written(element)) {
      EXPECT_NE(configuration_.allocations.find(element), std::string::npos) << element;
    }
    std::string text = fmt::format("{}{}</{}", element, lifting_value(element), element.substr(1));
    if (path == "root") {
      // Only a default reaches a root that is not declared.
      EXPECT_EQ(element, "<fairSharePreemptionThreshold>");
      text = "<defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>";
    }
    for (std::string rest = path; rest.find('.') != std::string::npos; rest.resize(rest.rfind('.')))
      text = fmt::format("<queue name=\"{}\">{}</queue>", rest.substr(rest.rfind('.') + 1), text);
    configuration_.allocations += text;
    s_.reload(configuration_.settings, configuration_.allocations);
    return element + path;
  }

  Scenario& s_;
  ApplicationId id_;
  RandomCluster::Job& job_;
  RandomPlan& configuration_;
};

// Limits that come from somewhere other than the queue's own key or element.
void add_defaults(RandomCluster& cluster) {
  RandomPlan& plan = cluster.configuration;
  const auto maybe = [&](std::string& text, std::string_view more) {
    if (cluster.dice.chance(25)) text += more;
  };
  if (cluster.fair) {
    maybe(plan.allocations, "<queueMaxResourcesDefault>40%</queueMaxResourcesDefault>");
    maybe(plan.allocations, "<queueMaxAppsDefault>3</queueMaxAppsDefault>");
    maybe(plan.allocations, "<queueMaxAMShareDefault>0.1</queueMaxAMShareDefault>");
  } else {
    maybe(plan.settings, ".max-parallel-apps=3;");
    maybe(plan.settings, ".user.max-parallel-apps=2;");
    maybe(plan.settings, ".user-limit-factor=0.5;");
    maybe(plan.settings, ".maximum-am-resource-percent=1;");
  }
  cluster.s.reload(plan.settings, plan.allocations);
}

uint64_t newest_container(const Scenario& s, ApplicationId id) {
  const std::vector<Container> containers = s.scheduler.containers_of(id);
  return containers.empty() ? 0 : containers.back().id.value;
}

TEST(WhyAdvice, WhoeverFollowsItIsNeverToldTheSameTwiceRunningAndInTheEndTheJobStarts) {
  std::map<std::string, int> codes;
  constexpr int kSeedsThatMeetEveryCode = 300;
  int seeds = 0;
  for_each_seed(
      [&](uint64_t seed) {
        RandomCluster cluster(seed, {.preemption = seed % 4 != 0});
        add_defaults(cluster);
        ++seeds;
        for (int round = 0; round < 40; ++round) {
          if (round % 5 == 0) cluster.submit();
          if (round % 2 == 0) cluster.ask();
          cluster.disturb();
          cluster.pass_until_idle();
        }
        while (!cluster.taken.empty()) cluster.release(*cluster.taken.begin());
        cluster.pass_until_idle();
        std::vector<ApplicationId> waiting;
        for (const auto& [id, job] : cluster.jobs) {
          if (std::ranges::any_of(job.asks, [](const auto& ask) { return ask.second.count > 0; }))
            waiting.push_back(id);
        }
        if (waiting.empty()) return;
        Scenario& s = cluster.s;
        const ApplicationId id = cluster.dice.pick(waiting);
        const uint64_t newest = newest_container(s, id);
        Operator someone(cluster, id);
        std::string story;
        std::string done_last;
        for (int steps = 0; newest_container(s, id) <= newest; ++steps) {
          const WaitReason reason = s.scheduler.why(id, s.now).front();
          // It was served, and then lost the container to preemption.
          if (reason.code == "nothing_pending") return;
          story += reason.code + ": " + reason.message + "\n";
          ASSERT_LT(steps, 20) << story;
          ++codes[reason.code];
          if (reason.code == "cluster_full") {
            ASSERT_NE(reason.message.find("reempt"), std::string::npos) << story;
          }
          const std::string done = someone.follow(reason);
          ASSERT_NE(done, done_last) << story;
          done_last = done;
          s.wait(1s);
        }
      },
      kSeedsThatMeetEveryCode);
  if (seeds < kSeedsThatMeetEveryCode) return;
  for (const char* code : {"application_limit", "master_limit", "queue_maximum", "user_limit",
                           "no_node_fits", "cluster_full"}) {
    EXPECT_GT(codes[code], 0) << code;
  }
}

TEST(WhyAdvice, AskingChangesNoDecision) {
  for_each_seed(
      [](uint64_t seed) {
        RandomCluster asked(seed, {.preemption = true});
        RandomCluster left_alone(seed, {.preemption = true});
        for (int round = 0; round < 120; ++round) {
          for (RandomCluster* cluster : {&asked, &left_alone}) {
            cluster->disturb();
            cluster->pass_until_idle();
          }
          for (const auto& [id, job] : asked.jobs) asked.s.why(id);
        }
        EXPECT_EQ(asked.history, left_alone.history);
      },
      20);
}

}  // namespace
}  // namespace heddle
