#include "policies/admission/admission.h"
#include "policies/model/resource_text.h"
#include "policies/model/setting_text.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

const std::string kOneLeaf = "root.queues=a; root.a.capacity=100;";
const std::string kTeams =
    "root.queues=default,etl,eng,ops,users; root.default.capacity=1w; root.etl.capacity=1w;"
    "root.eng.capacity=1w; root.ops.capacity=1w; root.users.capacity=1w;"
    "root.eng.queues=web,test; root.eng.web.capacity=1w; root.eng.test.capacity=1w;"
    "root.ops.queues=test; root.ops.test.capacity=1w; "
    "root.users.auto-queue-creation-v2.enabled=true;";

// The path, or the refusal.
std::string placed(const std::string& settings, const Submitter& submitter) {
  const auto plan = plan_from_text(settings);
  std::string path;
  const std::string refusal =
      refusal_of([&] { path = choose_queue(*plan, plan->tree, submitter); });
  return path + refusal;
}

Resources normalized(const std::string& settings, const Resources& request,
                     const std::optional<Resources>& largest_node = {}) {
  const auto plan = plan_from_text(settings);
  return normalize_request(*plan, plan->tree[1], request, largest_node);
}

TEST(QueueNames, MayBeFullOrShortIfUnambiguous) {
  EXPECT_EQ(placed("", {{"ana"}}), "root.default");
  EXPECT_EQ(placed(kTeams, {{"ana"}, "web"}), "root.eng.web");
  EXPECT_EQ(placed(kTeams, {{"ana"}, "ops.test"}), "root.ops.test");
  EXPECT_EQ(placed(kTeams, {{"ana"}, "root.users.new"}), "root.users.new");
  EXPECT_THAT(placed(kTeams, {{"ana"}, "test"}), HasSubstr("root.eng.test or root.ops.test"));
  EXPECT_THAT(placed(kTeams, {{"ana"}, "eng"}), HasSubstr("is a parent"));
  EXPECT_THAT(placed(kTeams, {{"ana"}, "etk"}),
              AllOf(HasSubstr("did you mean etl?"), HasSubstr("root.eng.web")));
  for (const char* name :
       {"root.users.", "root.users..a", "root.users.*", "root.users.a\x1b[2J", "root"}) {
    EXPECT_THAT(placed(kTeams, {{"ana"}, name}),
                AllOf(HasSubstr("the queues are"), Not(HasSubstr("\x1b"))));
  }
}

TEST(LegacyMappings, PlaceWhatNamesNoQueueOrEverythingIfTheyOverride) {
  const std::string rules =
      kTeams + ".queue-mappings=u:ana:etl, g:devs:eng.%secondary_group, u:%user:users.%user;";
  EXPECT_EQ(placed(rules, {{"ana"}}), "root.etl");
  EXPECT_EQ(placed(rules, {{"ana"}, "web"}), "root.eng.web");
  EXPECT_EQ(placed(rules + ".queue-mappings-override.enable=true", {{"ana"}, "web"}), "root.etl");
  EXPECT_EQ(placed(rules, {{"bo", {"devs", "x", "web"}}}), "root.eng.web");
  EXPECT_EQ(placed(rules, {{"bo", {"devs"}}}), "root.default");
  EXPECT_EQ(placed(rules, {{"c.d"}}), "root.users.c_dot_d");
  EXPECT_EQ(placed(kTeams + ".queue-mappings.app-name=nightly:etl", {{"bo"}, "", "nightly"}),
            "root.etl");
}

TEST(LegacyMappings, ThatCanNeverWorkAreErrors) {
  EXPECT_THAT(
      errors_of(kTeams + ".queue-mappings=x:a:etl,u:a:gone,u:a:eng,u:a:etl.%user,u:a:%usr"),
      ElementsAre(HasSubstr("u:USER:QUEUE"), HasSubstr("no queue \"gone\""),
                  HasSubstr("is a parent"), HasSubstr("is a leaf"), HasSubstr("none of %user")));
}

TEST(JsonMappings, FallBackAsEachRuleSays) {
  const std::string rules =
      kTeams +
      ".mapping-rule-format=json; .queue-mappings-override.enable=true; .mapping-rule-json="
      R"({"rules": [{"type": "user", "matches": "*", "policy": "specified", "create": false},)"
      R"({"type": "group", "matches": "qa", "policy": "primaryGroupUser", "parentQueue": "root.users"},)"
      R"({"type": "user", "matches": "*", "policy": "setDefaultQueue", "value": "root.etl"},)"
      R"({"type": "application", "matches": "a", "policy": "user", "fallbackResult": "placeDefault"},)"
      R"({"type": "user", "matches": "*", "policy": "user", "fallbackResult": "reject"}]})";
  EXPECT_EQ(placed(rules, {{"ana", {"qa"}}, "web"}), "root.eng.web");
  EXPECT_EQ(placed(rules, {{"ana", {"qa"}}, "root.users.new"}), "root.users.qa.ana");
  EXPECT_EQ(placed(rules, {{"ana"}, "", "a"}), "root.etl");
  EXPECT_EQ(placed(rules, {{"web"}}), "root.eng.web");
  EXPECT_THAT(placed(rules, {{"ana"}}), HasSubstr("rule 5 of the queue mappings"));
}

TEST(JsonMappings, NameTheirFaults) {
  const std::string json = kTeams + ".mapping-rule-format=json; .mapping-rule-json=";
  EXPECT_THAT(errors_of(json + "{\"rules\": ["), ElementsAre(HasSubstr("malformed")));
  EXPECT_THAT(errors_of(json + std::string(100'000, '[')), ElementsAre(HasSubstr("nested deeper")));
  EXPECT_THAT(
      errors_of(json + R"({"rules": [3, {"polcy": "user"}, {"type": "group", "matches": "*"}]})"),
      ElementsAre(HasSubstr("rule 1"), HasSubstr("did you mean policy?"),
                  HasSubstr("cannot be *")));
}

TEST(AccessLists, GiveMeaningToTheirSpaces) {
  const User ana{"ana", {"ops"}};
  for (const char* text :
       {"*", "* ", "ana ", " ops", "bo,ana hadoop", "bo hadoop, ops", "%user ops"}) {
    EXPECT_TRUE(AccessList::parse(text).allows(ana)) << text;
  }
  for (const char* text : {" ", "", " ana", "ops ", "bo hadoop"}) {
    EXPECT_FALSE(AccessList::parse(text).allows(ana)) << text;
  }
}

TEST(AccessLists, OfAQueueOrAnAncestorAdmitOnceTheyAreEnabled) {
  const std::string lists =
      kTeams + R"(root.acl_submit_applications=" "; root.acl_administer_queue=" "
      root.eng.acl_submit_applications=" devs"; root.eng.web.acl_administer_queue=lead; yarn.admin.acl=boss
      root.users.auto-queue-creation-v2.template.acl_administer_queue=helper
      hadoop.user.group.static.mapping.overrides=cy=devs;)";
  const auto open = plan_from_text(lists);
  const auto plan = plan_from_text(lists + "yarn.acl.enable=true");
  const size_t web = *plan->tree.find("root.eng.web");
  EXPECT_NO_THROW(require_open(*open, open->tree, web, {"ana"}));
  EXPECT_THAT(refusal_of([&] { require_open(*plan, plan->tree, web, {"ana"}); }),
              HasSubstr("acl_submit_applications"));
  for (const User& user : {User{"bo", {"devs"}}, User{"lead"}, User{"cy"}}) {
    EXPECT_NO_THROW(require_open(*plan, plan->tree, web, user)) << user.name;
  }
  EXPECT_TRUE(may_administer(*plan, "root.eng.web", {"lead"}));
  EXPECT_TRUE(may_administer(*plan, "root.etl", {"boss"}));
  EXPECT_TRUE(may_administer(*plan, "root.users.made", {"helper"}));
  EXPECT_FALSE(may_administer(*plan, "root.etl", {"lead"}));
  EXPECT_FALSE(is_administrator(*plan, {"lead"}));
}

TEST(ProxyUsers, NeedBothTheTargetAndTheHostListed) {
  const auto plan = plan_from_text(
      "hadoop.proxyuser.hue.svc.groups=staff; "
      "hadoop.proxyuser.hue.svc.hosts=10.1.0.0/17,localhost");
  const auto refusal = [&](const std::string& real, const std::string& group, const char* address) {
    return refusal_of([&] { require_proxy(*plan, {real}, {"ana", {group}}, address); });
  };
  EXPECT_EQ(refusal("hue.svc", "staff", "10.1.127.3"), "");
  EXPECT_EQ(refusal("hue.svc", "staff", "::ffff:127.0.0.1"), "");
  EXPECT_THAT(refusal("hue.svc", "staff", "10.1.128.3"), HasSubstr("hue.svc.hosts"));
  EXPECT_THAT(refusal("hue.svc", "guests", "10.1.0.1"), HasSubstr("hue.svc.groups"));
  EXPECT_THAT(refusal("bo", "staff", "10.1.0.1"), HasSubstr("may not act as ana"));
}

TEST(StoppedQueues, StopTheirChildren) {
  const auto plan = plan_from_text(kTeams + "root.eng.state=Stopped");
  EXPECT_THAT(refusal_of([&] {
                require_open(*plan, plan->tree, *plan->tree.find("root.eng.web"), {"ana"});
              }),
              HasSubstr("is stopped"));
  EXPECT_THAT(errors_of(kTeams + "root.eng.state=STOPPED; root.eng.web.state=running"),
              ElementsAre(HasSubstr("its parent root.eng is stopped")));
}

TEST(Requests, AreRoundedUpToTheMinimumAllocation) {
  EXPECT_EQ(normalized(kOneLeaf, amounts(0, 0)), amounts(1024, 1));
  EXPECT_EQ(normalized(kOneLeaf, amounts(1034, 3)), amounts(2048, 1));
  EXPECT_EQ(normalized(kOneLeaf + "yarn.scheduler.maximum-allocation-mb=8182", amounts(8092, 1)),
            amounts(8182, 1));
  EXPECT_EQ(
      normalized(kOneLeaf + ".resource-calculator=DominantResourceCalculator", amounts(1536, 0)),
      amounts(2048, 1));
  const auto fair =
      plan_from_text("yarn.scheduler.increment-allocation-mb=256", "<queue name='a'/>");
  EXPECT_EQ(normalize_request(*fair, fair->tree[1], amounts(1034, 2), {}), amounts(1280, 2));
}

TEST(Requests, AboveTheMaximumAllocationAreRefusedWithItsKey) {
  EXPECT_THAT(refusal_of([] { normalized(kOneLeaf, amounts(8193, 1)); }),
              HasSubstr("maximum-allocation-mb"));
  EXPECT_THAT(refusal_of([] {
                normalized(kOneLeaf + "root.maximum-allocation=memory=2g", amounts(2049, 1));
              }),
              HasSubstr("maximum-allocation of root.a"));
  EXPECT_EQ(normalized(kOneLeaf, amounts(8192, 1), amounts(1024, 1)), amounts(8192, 1));
  EXPECT_THAT(errors_of(kOneLeaf + "root.a.maximum-allocation-vcores=5"),
              ElementsAre(HasSubstr("vcores=4")));
}

TEST(Requests, WithNoQueueFileAreKeptAsTheyAreUpToTheLargestNode) {
  EXPECT_EQ(normalized("", amounts(100, 70)), amounts(100, 70));
  EXPECT_THAT(refusal_of([] { normalized("", amounts(100, 9), amounts(100, 8)); }),
              HasSubstr("any node"));
  const std::string memory_only = "yarn.scheduler.maximum-allocation-mb=500";
  EXPECT_EQ(normalized(memory_only, amounts(500, 8), amounts(100, 8)), amounts(500, 8));
  EXPECT_THAT(refusal_of([&] { normalized(memory_only, amounts(1, 9), amounts(100, 8)); }),
              HasSubstr("any node"));
}

TEST(Labels, AreInheritedAndAnAskMustBeAbleToReachItsOwn) {
  const std::string tree =
      kTeams +
      "root.eng.accessible-node-labels=gpu,ssd; root.eng.default-node-label-expression=gpu;"
      "root.etl.accessible-node-labels=*,gpu; root.ops.accessible-node-labels=\" \";";
  const auto plan = plan_from_text(tree + "root.eng.test.default-node-label-expression=\" \"");
  EXPECT_EQ(choose_label(queue_at(*plan, "root.eng.web"), {}), "gpu");
  EXPECT_EQ(choose_label(queue_at(*plan, "root.eng.web"), ""), "");
  EXPECT_EQ(choose_label(queue_at(*plan, "root.eng.test"), {}), "");
  EXPECT_EQ(choose_label(queue_at(*plan, "root.etl"), "any"), "any");
  EXPECT_THAT(refusal_of([&] { choose_label(queue_at(*plan, "root.ops.test"), "gpu"); }),
              HasSubstr("accessible-node-labels gives it none"));
  EXPECT_THAT(errors_of(tree + "root.eng.web.accessible-node-labels=gpu,fpga"),
              ElementsAre(HasSubstr("[gpu, ssd]")));
}

TEST(Priorities, AreCappedByTheClusterAndGrantedByTheQueue) {
  const std::string settings =
      kOneLeaf +
      "yarn.cluster.max-application-priority=10; root.a.default-application-priority=1;"
      "root.a.acl_application_max_priority=[user=ana max_priority=4 default_priority=2] [group=ops "
      "max_priority=9];";
  const auto open = plan_from_text(settings);
  EXPECT_EQ(choose_priority(*open, open->tree[1], {"bo"}, 99), 10);
  EXPECT_EQ(choose_priority(*open, open->tree[1], {"bo"}, {}), 1);
  const auto plan = plan_from_text(settings + "yarn.acl.enable=true");
  EXPECT_EQ(choose_priority(*plan, plan->tree[1], {"ana"}, {}), 2);
  EXPECT_EQ(choose_priority(*plan, plan->tree[1], {"ana", {"ops"}}, 9), 9);
  EXPECT_THAT(refusal_of([&] { choose_priority(*plan, plan->tree[1], {"ana"}, 5); }),
              HasSubstr("at most 4"));
}

TEST(Lifetimes, AreInheritedAndCapped) {
  const auto plan = plan_from_text(
      kTeams +
      "root.eng.maximum-application-lifetime=100; root.eng.test.default-application-lifetime=10;"
      "root.eng.web.maximum-application-lifetime=-1");
  EXPECT_EQ(choose_lifetime(queue_at(*plan, "root.eng.web"), {}), 100s);
  EXPECT_EQ(choose_lifetime(queue_at(*plan, "root.eng.test"), {}), 10s);
  EXPECT_EQ(choose_lifetime(queue_at(*plan, "root.eng.test"), 500s), 100s);
  EXPECT_EQ(choose_lifetime(queue_at(*plan, "root.etl"), {}), std::nullopt);
  EXPECT_THAT(
      errors_of(kOneLeaf +
                "root.maximum-application-lifetime=5; root.a.default-application-lifetime=6"),
      ElementsAre(HasSubstr("above the queue's maximum-application-lifetime")));
}

TEST(ResourceLists, TakeSizesAsPeopleTypeThem) {
  EXPECT_EQ(parse_resource_list("Memory=1.5G, vcores=8,yarn.io/gpu=2"),
            (NamedResources{{"memory-mb", 1536}, {"vcores", 8}, {"yarn.io/gpu", 2}}));
  for (const char* size :
       {"memory-mb=4096", "memory=4g", "memory=4GiB", "memory-mb=4096m", "memory=4 GB"}) {
    EXPECT_EQ(parse_resource_list(size), (NamedResources{{"memory-mb", 4096}})) << size;
  }
  for (const char* list :
       {"", "4g", "=1", "vcores=", "vcores=-1", "vcores=1.5", "memory=4x", "memory=9999999p",
        "memory=1,memory-mb=2", "vcores=99999999999999999999", "g\x1b[2Jpu=1", "a b=1"}) {
    EXPECT_THROW(parse_resource_list(list), InputError) << list;
  }
}

TEST(Numbers, HaveOneSignAtTheirFront) {
  for (const char* text : {"+-5", "0x-5", "--5", "++5"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
    EXPECT_EQ(parse_decimal(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_integer("-5"), -5);
  EXPECT_EQ(parse_decimal("+5e-1"), Fraction::percent(50));
}

}  // namespace
}  // namespace heddle
