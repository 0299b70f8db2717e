#include "policies/admission/admission.h"
#include "tests/policies/config/loading.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;

class Admitting : public testing::Test {
 protected:
  static Submission job() {
    return {.user = {"ana"}, .groups = {{.size = {{"memory-mb", 1000}}}}, .arguments = 1};
  }
  static Submission application() {
    Submission submission = job();
    submission.master = Submission::Master{};
    return submission;
  }

  const QueueSpec& leaf() const { return plan_->tree[1]; }
  Admission admitted(const Submission& submission) const {
    return admit(*plan_, leaf(), context_, submission);
  }
  std::string refusal(const Submission& submission) const {
    return refusal_of([&] { admitted(submission); });
  }

  std::shared_ptr<const QueuePlan> plan_ = plan_from_text(
      "root.queues=a; root.a.capacity=100; root.a.accessible-node-labels=gpu,core;"
      "root.a.maximum-application-lifetime=100");
  AdmissionContext context_{.limits = {.default_attempts = 2, .most_attempts = 4},
                            .masters = {.stock_node_types = {"TEZ"}}};
};

TEST_F(Admitting, AJobAndAYarnApplicationHaveTheSameNamesSizesLabelsAndLifetimes) {
  const std::string longest(65'536, 'x');
  const std::string too_long = longest + 'x';
  for (const Submission& usual : {job(), application()}) {
    Submission named = usual;
    named.name = longest;
    named.lifetime = 500s;
    EXPECT_EQ(admitted(named).groups.at(0).size, amounts(1024, 1));
    EXPECT_EQ(admitted(named).lifetime, 100s);
    named.name = too_long;
    EXPECT_THAT(refusal(named), HasSubstr("65537 characters in its name, and the limit is 65536"));

    for (const NamedAmount& wrong :
         NamedResources{{"memory-mb", 8193}, {"vcores", -1}, {"tape", 1}}) {
      Submission sized = usual;
      sized.groups[0].size = {wrong};
      EXPECT_THROW(admitted(sized), InvalidResources) << wrong.type;
    }
    Submission labelled = usual;
    labelled.groups[0].label = "ssd";
    EXPECT_THROW(admitted(labelled), InvalidLabel);
  }
}

TEST_F(Admitting, AJobIsAcceptedAtEachLimitAndRefusedJustAboveIt) {
  Submission largest = job();
  largest.groups[0].count = 100'000;
  largest.retries = 100;
  largest.program_bytes = 2 << 20;
  largest.shipped_bytes = 16 << 20;
  EXPECT_EQ(admitted(largest).tasks, 100'000);

  const auto refusal_after = [&](auto change) {
    Submission changed = largest;
    change(changed);
    return refusal(changed);
  };
  EXPECT_THAT(refusal_after([](auto& s) { s.groups.push_back({}); }), HasSubstr("100001 tasks"));
  EXPECT_THAT(refusal_after([](auto& s) { ++s.retries; }), HasSubstr("101 retries"));
  EXPECT_THAT(refusal_after([](auto& s) { ++s.program_bytes; }), HasSubstr("environment"));
  EXPECT_THAT(refusal_after([](auto& s) { ++s.shipped_bytes; }), HasSubstr("shipped files"));
  EXPECT_THAT(refusal_after([](auto& s) { s.groups.clear(); }), HasSubstr("no tasks"));
  EXPECT_THAT(refusal_after([](auto& s) { s.arguments = 0; }), HasSubstr("no program"));
  EXPECT_THAT(refusal_after([](auto& s) { s.lifetime = -1s; }), HasSubstr("negative"));
  EXPECT_THAT(refusal_after([](auto& s) { s.groups[0].delay = -1s; }), HasSubstr("delay"));
  EXPECT_THAT(refusal_after([](auto& s) { s.groups[0].strict_locality = true; }),
              HasSubstr("preferred host"));
}

TEST_F(Admitting, OnlyAJobMayWaitForALargerNode) {
  context_.largest_node = amounts(512, 1);
  EXPECT_EQ(refusal(job()), "");
  EXPECT_THAT(refusal(application()), HasSubstr("the most that any node has"));
}

TEST_F(Admitting, TagsThatDifferOnlyInCaseAreOne) {
  Submission tagged = application();
  tagged.master->tags = {"Red", "green", "RED"};
  EXPECT_THAT(admitted(tagged).master->tags, ElementsAre("red", "green"));

  const auto refusal = [](const std::vector<std::string>& tags) {
    return refusal_of([&] { check_tags(tags, {.most_tags = 2, .most_characters = 5}); });
  };
  EXPECT_EQ(refusal(tagged.master->tags), "");
  EXPECT_THAT(refusal({"red", "green", "blue"}), AllOf(HasSubstr("3 tags"), HasSubstr("max-tags")));
  EXPECT_THAT(refusal({"yellow"}), HasSubstr("max-tag.length"));
  EXPECT_THAT(refusal({"a\nb"}), HasSubstr("printable ASCII"));
}

TEST_F(Admitting, ATypeAndAttemptsHaveDefaultsAndAreCutToTheirLimits) {
  Submission asked = application();
  EXPECT_EQ(admitted(asked).master->type, "YARN");
  EXPECT_EQ(admitted(asked).master->attempts, 2);
  asked.master = {.type = "twenty-one-characters", .attempts = 5};
  EXPECT_EQ(admitted(asked).master->type, "twenty-one-character");
  EXPECT_EQ(admitted(asked).master->attempts, 4);
}

TEST_F(Admitting, AMastersLabelIsItsOwnOrItsApplicationsOrTheSites) {
  context_.masters.default_label = "core";
  Submission asked = application();
  EXPECT_EQ(admitted(job()).groups[0].label, "");
  EXPECT_EQ(admitted(asked).groups[0].label, "core");
  EXPECT_EQ(admitted(asked).label, "");
  asked.master->label = "gpu";
  EXPECT_EQ(admitted(asked).groups[0].label, "gpu");
  asked.groups[0].label = "core";
  EXPECT_EQ(admitted(asked).groups[0].label, "core");
  EXPECT_EQ(admitted(asked).label, "gpu");
}

TEST_F(Admitting, AMasterFailsWhereNoNodeCanLaunchIt) {
  Submission asked = application();
  asked.master->services = {"shuffle"};
  EXPECT_THAT(admitted(asked).master->needs, testing::ElementsAre("shuffle"));
  EXPECT_FALSE(admitted(asked).master->on_stock_nodes || admitted(asked).master->failure);
  context_.offers = {{"shuffle"}};
  EXPECT_FALSE(admitted(asked).master->failure);
  asked.master->runtime = "docker";
  EXPECT_THAT(admitted(asked).master->failure.value(), HasSubstr("asks for OCI images"));
  asked.master->runtime = "runc";
  EXPECT_TRUE(admitted(asked).master->on_stock_nodes);
  EXPECT_THAT(admitted(asked).master->failure.value(), HasSubstr("runc"));
  // It waits for a node, as one may yet get the service that only its tasks need.
  asked.master = {.type = "MapReduce"};
  EXPECT_THAT(admitted(asked).master->needs, testing::ElementsAre("mapreduce_shuffle"));
  EXPECT_FALSE(admitted(asked).master->on_stock_nodes || admitted(asked).master->failure);
}

TEST_F(Admitting, ANewDeadlineLiesAheadAndWithinTheQueuesMaximum) {
  const Time submitted(1000s);
  const Time now = submitted + 10s;
  EXPECT_EQ(choose_deadline(leaf(), submitted, now + 5s, now), now + 5s);
  EXPECT_EQ(choose_deadline(leaf(), submitted, now + 1h, now), submitted + 100s);
  for (const Time wrong : {now, Time::min(), now + kLongestSpan + 1s, Time::max()}) {
    EXPECT_THROW(choose_deadline(leaf(), submitted, wrong, now), InputError);
  }
}

TEST(LaunchSizes, EachIsAcceptedAtItsLimitAndRefusedJustAboveIt) {
  const LaunchSizes largest{10'000, 512 << 10, 2 << 20, 16 << 10, 4096};
  EXPECT_NO_THROW(check_launch_sizes(largest));
  for (const auto size : {&LaunchSizes::resource_requests, &LaunchSizes::credential_bytes,
                          &LaunchSizes::context_bytes, &LaunchSizes::longest_access_list_bytes,
                          &LaunchSizes::log_aggregation_bytes}) {
    LaunchSizes larger = largest;
    ++(larger.*size);
    EXPECT_THROW(check_launch_sizes(larger), InputError) << larger.*size;
  }
}

TEST(ApplicationCaps, LeaveRoomOnlyBelowThem) {
  const auto refusal = [](int64_t in_queue, int64_t of_user) {
    return refusal_of([&] { require_room_in_queue({3, 2}, {"root.a", in_queue, "ana", of_user}); });
  };
  EXPECT_EQ(refusal(2, 1), "");
  EXPECT_THAT(refusal(3, 0), HasSubstr("queue root.a has 3 applications"));
  EXPECT_THAT(refusal(2, 2), HasSubstr("user ana has 2 applications"));
  const auto plan = plan_from_text("root.queues=a; root.a.capacity=100");
  EXPECT_NO_THROW(require_room_in_cluster(*plan, 9'999));
  EXPECT_THROW(require_room_in_cluster(*plan, 10'000), InputError);
}

}  // namespace
}  // namespace heddle
