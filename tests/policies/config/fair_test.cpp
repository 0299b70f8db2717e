#include <numeric>
#include <random>

#include "policies/admission/admission.h"
#include "policies/model/dynamic_queues.h"
#include "policies/shares/capacity.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

std::string fair_queue(const std::string& name, const std::string& body = "") {
  return "<queue name='" + name + "'>" + body + "</queue>";
}
std::string element(const std::string& name, const std::string& text) {
  return '<' + name + '>' + text + "</" + name + '>';
}

Resources fair_maximum(const std::string& text, const Resources& size) {
  const auto plan =
      plan_from_text("yarn.resource-types=gpu", fair_queue("a", element("maxResources", text)));
  return compute_capacities(*plan, plan->tree, "", size)[1].maximum;
}

// Of the root's children, one for each body.
std::vector<int64_t> memory_shares(const std::vector<std::string>& bodies, int64_t total) {
  std::string queues;
  for (const std::string& body : bodies)
    queues += fair_queue("q" + std::to_string(queues.size()), body);
  const auto plan = plan_from_text("", queues);
  const Resources size = amounts(total, 100);
  const auto shares =
      compute_fair_shares(plan->tree, compute_capacities(*plan, plan->tree, "", size),
                          std::vector<bool>(plan->tree.size(), true), size);
  std::vector<int64_t> memory;
  for (const size_t child : plan->tree[0].children) memory.push_back(shares[child][kMemory]);
  return memory;
}
std::string at_most(int64_t memory) {
  return element("maxResources", "memory-mb=" + std::to_string(memory));
}
std::string at_least(int64_t memory) {
  return element("minResources", "memory-mb=" + std::to_string(memory));
}

TEST(FairMaximums, AreReadInEverySpelling) {
  const Resources size = amounts(10240, 4, 10);
  EXPECT_EQ(fair_maximum("50%", size), amounts(5120, 2, 5));
  EXPECT_EQ(fair_maximum("10.9% memory, 50.6% cpu", size), amounts(1116, 2, 0));
  EXPECT_EQ(fair_maximum(" 25 % CPU,50%Memory ", size), amounts(5120, 1, 0));
  EXPECT_EQ(fair_maximum("5120.3 mb, 2.35 vcores", size), amounts(5120, 2, 0));
  EXPECT_EQ(fair_maximum("2vcores,5120MB", size), amounts(5120, 2, 0));
  EXPECT_EQ(fair_maximum("0mb, 0 vcores", size), amounts(0, 0, 0));
  EXPECT_EQ(fair_maximum("memory-mb=5120, gpu=1", size), amounts(5120, 4, 1));
  EXPECT_EQ(fair_maximum("memory-mb=40%, vcores=75%", size), amounts(4096, 3, 10));
  EXPECT_EQ(fair_maximum("150%", size), size);
}

TEST(FairMaximums, InAnyOtherSpellingAreRefusedWithTheirLine) {
  for (const char* text : {"1024", "50% cpu, 1024 mb", "2048 1024 mb, 2 vcores", "", "1024 mb",
                           "-1 mb, 1 vcores", "memory-mb=50%, vcores=2", "disk=1", "memory-mb=4g",
                           "1 mb, 1 vcores, 3", "1,024 mb, 1 vcores"}) {
    EXPECT_THAT(errors_of("", fair_queue("a", "\n" + element("maxResources", text))),
                ElementsAre(HasSubstr("fair-scheduler.xml:2: <maxResources>")))
        << text;
  }
}

TEST(FairMaximums, ShowANoBreakSpaceInTheirRefusal) {
  EXPECT_THAT(errors_of("", fair_queue("a", element("maxResources", "1\u00A0mb, 1 vcores"))),
              ElementsAre(HasSubstr("1<no-break space>mb")));
}

TEST(FairMaximums, FollowTheWholeClusterHoweverLarge) {
  const int64_t huge = int64_t{1} << 60;
  EXPECT_EQ(fair_maximum("50%", amounts(huge, huge)), amounts(huge / 2, huge / 2));
  const auto plan =
      plan_from_text("", fair_queue("p", element("maxResources", "50%") +
                                             fair_queue("a", element("maxResources", "40%"))));
  EXPECT_EQ(compute_capacities(*plan, plan->tree, "", amounts(1000, 10))[2].maximum,
            amounts(400, 4));
}

TEST(FairMaximums, AreRaisedToTheMinimumWithAWarning) {
  const std::string queue = fair_queue("a", at_least(600) + at_most(500));
  const auto plan = plan_from_text("", queue);
  EXPECT_EQ(compute_capacities(*plan, plan->tree, "", amounts(1000, 10))[1].maximum[kMemory], 600);
  EXPECT_THAT(warnings_of("", queue), ElementsAre(HasSubstr("raised")));
}

TEST(FairShares, FollowWeightsBetweenMinimumsAndMaximums) {
  EXPECT_THAT(memory_shares({at_most(100), at_most(50), at_most(11), at_most(3)}, 40),
              ElementsAre(13, 13, 11, 3));
  EXPECT_THAT(memory_shares({element("weight", "2"), "", "", element("weight", "0.5")}, 45),
              ElementsAre(20, 10, 10, 5));
  EXPECT_THAT(memory_shares({at_least(20), "", at_least(3), ""}, 41), ElementsAre(20, 7, 7, 7));
  EXPECT_THAT(memory_shares({element("weight", "0") + at_least(4), at_most(0), ""}, 10),
              ElementsAre(4, 0, 6));
  EXPECT_THAT(memory_shares({at_most(2), at_most(3)}, 10), ElementsAre(2, 3));
}

TEST(FairShares, NeverSumToMoreThanTheTotal) {
  EXPECT_THAT(memory_shares({"", "", ""}, 10), ElementsAre(3, 3, 3));
  EXPECT_THAT(memory_shares({at_least(9), at_least(6), ""}, 10), ElementsAre(6, 4, 0));
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    std::vector<std::string> bodies{""};
    for (int queue = 0; queue < 5; ++queue) {
      bodies.push_back(at_least(random() % 200) + at_most(random() % 600) +
                       element("weight", std::to_string(random() % 5)));
    }
    const int64_t total = random() % 2000;
    const std::vector<int64_t> shares = memory_shares(bodies, total);
    const int64_t sum = std::accumulate(shares.begin(), shares.end(), int64_t{0});
    EXPECT_LE(sum, total);
    EXPECT_GT(sum, total - std::ssize(bodies));
  }
}

TEST(FairShares, DivideTheWholeClusterWhateverTheRootsMaximum) {
  const auto plan = plan_from_text(
      "", fair_queue("root", at_most(100) + fair_queue("a", at_most(300)) + fair_queue("b")));
  const Resources size = amounts(1000, 10);
  const auto shares = compute_fair_shares(
      plan->tree, compute_capacities(*plan, plan->tree, "", size), {true, true, true}, size);
  EXPECT_EQ(shares[1][kMemory], 300);
  EXPECT_EQ(shares[2][kMemory], 700);
}

TEST(FairShares, GoOnlyToActiveQueuesAndDivideVcoresOnlyUnderDrf) {
  const std::string queues = fair_queue("a") + fair_queue("b") + fair_queue("c");
  const Resources size = amounts(1000, 10);
  for (const bool drf : {false, true}) {
    const auto plan =
        plan_from_text("", queues + element("defaultQueueSchedulingPolicy", drf ? "DRF" : "fair"));
    const auto shares =
        compute_fair_shares(plan->tree, compute_capacities(*plan, plan->tree, "", size),
                            {true, true, false, true}, size);
    EXPECT_EQ(shares[1], amounts(500, drf ? 5 : 0));
    EXPECT_EQ(shares[2], amounts(0, 0));
  }
}

TEST(AllocationFiles, HandDefaultsAndPreemptionTermsDown) {
  const auto plan = plan_from_text("yarn.scheduler.fair.preemption=true", R"(
      <pool name="p"><allowPreemptionFrom>false</allowPreemptionFrom>
        <minSharePreemptionTimeout>5</minSharePreemptionTimeout>
        <maxChildResources>100 mb, 1 vcores</maxChildResources>
        <queue name="a">stray<maxAMShare>-1.0f</maxAMShare><schedulingMode>FIFO</schedulingMode>
          <fairSharePreemptionThreshold>1800</fairSharePreemptionThreshold></queue>
        <queue name="b"><maxAMShare>7</maxAMShare><maxRunningApps>2</maxRunningApps></queue>
      </pool>
      <user name="ana"><maxRunningApps>3</maxRunningApps></user><userMaxAppsDefault>4</userMaxAppsDefault>
      <fairSharePreemptionTimeout>60</fairSharePreemptionTimeout><queueMaxAppsDefault>9</queueMaxAppsDefault>)");
  const QueueSpec& first = queue_at(*plan, "root.p.a");
  EXPECT_EQ(first.preemption,
            (QueuePreemptionSettings{false, false, std::chrono::seconds(5),
                                     std::chrono::seconds(60), Fraction::whole(1)}));
  EXPECT_EQ(first.master_share, std::nullopt);
  EXPECT_EQ(first.ordering, Ordering::fifo);
  EXPECT_EQ(first.max_running_applications, 9);
  EXPECT_EQ(queue_at(*plan, "root.p.b").master_share, Fraction::whole(1));
  EXPECT_EQ(queue_at(*plan, "root.p.b").max_running_applications, 2);
  EXPECT_EQ(plan->user_max_running_applications.at("ana"), 3);
  EXPECT_EQ(plan->default_user_max_running_applications, 4);
  EXPECT_TRUE(plan->preemption.enabled);

  QueueTree tree = plan->tree;
  const size_t made = ensure_leaf(*plan, tree, "root.p.new");
  EXPECT_EQ(compute_capacities(*plan, tree, "", amounts(1000, 10))[made].maximum, amounts(100, 1));
  EXPECT_EQ(tree[made].master_share, Fraction::percent(50));
  const size_t deep = ensure_leaf(*plan, tree, "root.p.x.y.z");
  EXPECT_TRUE(tree[deep].dynamic);
  EXPECT_FALSE(tree[deep].preemption.preemptable);
}

TEST(AllocationFiles, ThatOnlyOlderReleasesTookLoadWithAWarning) {
  EXPECT_THAT(warnings_of("", fair_queue("p", element("maxAMShare", "0.1") + fair_queue("a"))),
              ElementsAre(HasSubstr("<maxAMShare> has no effect inside the parent root.p")));
  EXPECT_THAT(warnings_of("", element("defaultQueueSchedulingPolicy", "fifo")),
              ElementsAre(HasSubstr("only to leaves")));
  EXPECT_THAT(
      warnings_of("", element("queuePlacementPolicy", "<rule name='user'/><rule name='default'/>")),
      ElementsAre(HasSubstr("follows a rule")));
  EXPECT_THAT(warnings_of("", fair_queue("a", element("wieght", "2"))),
              ElementsAre(HasSubstr("did you mean <weight>?")));
}

TEST(AllocationFiles, HaveAllTheirErrorsReportedAtOnce) {
  EXPECT_THAT(
      errors_of("", fair_queue("a.b") + '\n' + fair_queue("c", element("weight", "x")) + '\n' +
                        element("queuePlacementPolicy", "<rule name='specified'/>") + '\n' +
                        fair_queue("root")),
      ElementsAre(HasSubstr(":1: this <queue> stands beside"), HasSubstr(":1: <queue> is wrong"),
                  HasSubstr(":2: <weight>"), HasSubstr(":3: an application could pass")));
}

TEST(PlacementPolicies, ByDefaultTakeTheNamedQueueAndThenTheUsers) {
  const auto chosen = [](const std::string& settings, const std::string& queue) {
    const auto plan = plan_from_text(settings, fair_queue("a") + "<queue name='p' type='parent'/>");
    return choose_queue(*plan, plan->tree, {{"first.last"}, queue});
  };
  EXPECT_EQ(chosen("", "a"), "root.a");
  EXPECT_EQ(chosen("", "x.y"), "root.x.y");
  EXPECT_EQ(chosen("", "default"), "root.first_dot_last");
  EXPECT_EQ(chosen("yarn.scheduler.fair.user-as-default-queue=false", ""), "root.default");
  EXPECT_EQ(chosen("yarn.scheduler.fair.allow-undeclared-pools=false", "x"), "root.default");
  EXPECT_THAT(refusal_of([&] { chosen("", "p"); }), HasSubstr("root.p is a parent"));
}

TEST(PlacementPolicies, TryTheirRulesInOrder) {
  const auto plan = plan_from_text(
      "", fair_queue("etl") + fair_queue("ops") + R"(<queue name="eng" type="parent"/>
      <queuePlacementPolicy><rule name="specified" create="false"/>
        <rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>
        <rule name="secondaryGroupExistingQueue"/><rule name="reject"/></queuePlacementPolicy>)");
  const auto chosen = [&](const std::vector<std::string>& groups, const std::string& queue) {
    return choose_queue(*plan, plan->tree, {{"ana", groups}, queue});
  };
  EXPECT_EQ(chosen({"eng"}, "etl"), "root.etl");
  EXPECT_EQ(chosen({"eng"}, "nowhere"), "root.eng.ana");
  EXPECT_EQ(chosen({"staff", "wheel", "ops"}, ""), "root.ops");
  EXPECT_THAT(refusal_of([&] { chosen({"staff"}, "etll"); }),
              AllOf(HasSubstr("rule 4"), HasSubstr("did you mean etl?")));
}

TEST(FairAccessLists, ApplyEvenWithoutTheSwitch) {
  const auto plan = plan_from_text(
      "", fair_queue("root", element("aclSubmitApps", " ") + element("aclAdministerApps", " ") +
                                 fair_queue("a", element("aclSubmitApps", "ana "))));
  EXPECT_NO_THROW(require_open(*plan, plan->tree, 1, {"ana"}));
  EXPECT_THAT(refusal_of([&] { require_open(*plan, plan->tree, 1, {"bo"}); }),
              HasSubstr("aclSubmitApps"));
}

}  // namespace
}  // namespace heddle
