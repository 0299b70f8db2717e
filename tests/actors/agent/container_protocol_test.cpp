#include <gmock/gmock.h>

#include "actors/net/rpc/records.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/net/rpc/rpc_client.h"
#include "actors/security/tokens/token_authenticator.h"
#include "actors/security/user_credentials.h"
#include "messages/hadoop/containers.pb.h"
#include "messages/hadoop/tokens.h"
#include "policies/model/exit_status.h"
#include "tests/actors/agent/hadoop_node.h"

namespace heddle {
namespace {

namespace pb = hadoop::pb;
using testing::AllOf;
using testing::HasSubstr;

constexpr ApplicationId kOtherApplication{1700000000000, 9};
constexpr uint64_t kManagerId = 77;
constexpr const char* kDone = "done";

Message key_numbered(int32_t id) {
  return Message::make<wire::MasterKey>([&](auto key) {
    key.setId(id);
    key.setSecret(hadoop::as_data("secret " + std::to_string(id)));
  });
}

pb::Token node_token_of(ApplicationId application, int32_t key = 1, const char* node = "a:1",
                        const char* user = "ana") {
  pb::AttemptId attempt;
  hadoop::to_proto(application, 1, attempt);
  pb::NodeId node_id;
  hadoop::to_proto(node, node_id);
  return hadoop::node_token(attempt, node_id, user, key_numbered(key).as<wire::MasterKey>());
}

pb::ContainerIdentifier grant_of(uint64_t id) {
  pb::ContainerIdentifier grant;
  hadoop::to_proto(kTestApplication, 2, id, *grant.mutable_id());
  grant.set_node("a:1");
  grant.set_user("ana");
  grant.mutable_resource()->set_memory_mb(512);
  grant.mutable_resource()->set_vcores(2);
  grant.set_expires_at(INT64_MAX);
  grant.set_manager_id(kManagerId);
  return grant;
}

// Container keys are numbered 100 above node keys.
pb::Token signed_token(const pb::ContainerIdentifier& grant, int32_t key = 101) {
  return hadoop::container_token(grant, key_numbered(key).as<wire::MasterKey>());
}

// Its calls give kDone, or an error's class and message.
struct ContainerProtocol : HadoopNode {
  void give_keys(int32_t current = 1) {
    tell(Message::make<wire::NodeKeys>([&](wire::NodeKeys::Builder keys) {
      keys.setManagerId(kManagerId);
      keys.initNode().setCurrent(key_numbered(current).as<wire::MasterKey>());
      keys.initContainer().setCurrent(key_numbered(100 + current).as<wire::MasterKey>());
    }));
    log();  // Answered after the keys are in force.
  }

  template <class Reply>
  std::string call(const char* method, const std::string& request, Reply& reply) {
    try {
      EXPECT_TRUE(reply.ParseFromString(
          hadoop::call_remote(
              *io.provider, masters->address(),
              {"org.apache.hadoop.yarn.api.ContainerManagementProtocolPB", method, request,
               caller.identifier().empty()
                   ? simple_credentials({.user = "ana"})
                   : token_credentials(caller.identifier(), caller.password())})
              .wait(io.waitScope)));
    } catch (const kj::Exception& failure) {
      const auto error = hadoop::remote_error_of(failure).value();
      return error.java_class + ": " + error.message;
    }
    if (std::string_view(method) == "signalToContainer") return kDone;  // Its reply is empty.
    EXPECT_EQ(reply.succeeded_size() + reply.failed_size(), 1);
    if (reply.failed().empty()) return kDone;
    return reply.failed(0).error().java_class() + ": " + reply.failed(0).error().message();
  }

  std::string ask_start(const pb::Token& token, const Context& context) {
    pb::ContainerStarts request;
    *request.add_starts()->mutable_token() = token;
    request.mutable_starts(0)->set_context(context.SerializeAsString());
    pb::StartOutcomes reply;
    return call("startContainers", request.SerializeAsString(), reply);
  }
  std::string ask_start(const pb::Token& token) { return ask_start(token, running(until_gate())); }

  static std::string naming(uint64_t id, ApplicationId application) {
    pb::ContainerIds request;
    hadoop::to_proto(application, 2, id, *request.add_ids());
    return request.SerializeAsString();
  }
  std::string ask_stop(uint64_t id, ApplicationId application = kTestApplication) {
    pb::StopOutcomes reply;
    return call("stopContainers", naming(id, application), reply);
  }
  std::string ask_status(uint64_t id, ApplicationId application = kTestApplication) {
    return call("getContainerStatuses", naming(id, application), statuses);
  }

  kj::AsyncIoContext io = kj::setupAsyncIo();
  pb::Token caller = node_token_of(kTestApplication);
  pb::StatusOutcomes statuses;

  ~ContainerProtocol() noexcept override {}
};

TEST_F(ContainerProtocol, AMasterStartsWatchesAndStopsWhatItsTokenGrants) {
  boot();
  give_keys();
  pb::ContainerIdentifier grant = grant_of(5);
  grant.set_node_generation(3);
  grant.set_execution(pb::OPPORTUNISTIC);
  grant.mutable_priority()->set_value(4);
  ASSERT_EQ(ask_start(signed_token(grant)), kDone);
  wait_until_running(5);
  const ContainerRecord record = heard().status[5];
  EXPECT_EQ(record.name(), "container_e00_1700000000000_0001_02_000005");
  EXPECT_EQ(std::tuple(record.size()[kMemory], record.size()[kVcores], record.opportunistic()),
            std::tuple(512, 2, true));
  EXPECT_EQ(record.assignment.as<wire::Assignment>().getNodeGeneration(), 3);
  EXPECT_EQ(record.assignment.as<wire::Assignment>().getPriority(), 4);
  ASSERT_EQ(ask_status(5), kDone);
  EXPECT_EQ(statuses.succeeded(0).state(), pb::CONTAINER_RUNNING);

  EXPECT_EQ(ask_stop(5), kDone);
  EXPECT_EQ(outcome(5).exit_status, exit_status::kKilledByMaster);
  ASSERT_EQ(ask_status(5), kDone);
  EXPECT_EQ(statuses.succeeded(0).exit_status(), exit_status::kKilledByMaster);
  tell(forget_order(5));
  EXPECT_EQ(ask_stop(5), kDone);
  EXPECT_THAT(ask_status(5), HasSubstr("was recently stopped"));
  EXPECT_THAT(ask_stop(6), HasSubstr("is not handled by this NodeManager"));
  EXPECT_THAT(call("restartContainer", "", statuses), HasSubstr("RpcNoSuchMethodException"));

  ASSERT_EQ(ask_start(signed_token(grant_of(7))), kDone);
  wait_until_running(7);
  pb::ContainerSignal signal;
  *signal.mutable_id() = grant_of(7).id();
  signal.set_command(pb::ContainerSignal::KILL);
  EXPECT_EQ(call("signalToContainer", signal.SerializeAsString(), statuses), kDone);
  EXPECT_EQ(outcome(7).exit_status, 137);
  signal.mutable_id()->mutable_attempt()->mutable_application()->set_sequence(2);
  EXPECT_THAT(call("signalToContainer", signal.SerializeAsString(), statuses),
              HasSubstr("another application's"));
}

TEST_F(ContainerProtocol, AMasterIsToldToRetryUntilTheManagersKeysHaveCome) {
  boot();
  EXPECT_THAT(ask_start(signed_token(grant_of(1))), HasSubstr("RetriableException"));
  give_keys();
  tell(welcome_order(7, 2, 2, std::chrono::milliseconds(100)));
  ASSERT_TRUE(eventually([&] { return heard().registers == 2; }));
  EXPECT_THAT(ask_start(signed_token(grant_of(1))), HasSubstr("NMNotYetReadyException"));
  give_keys();
  EXPECT_EQ(ask_start(signed_token(grant_of(1))), kDone);
}

TEST_F(ContainerProtocol, AContainerTokenThatIsNotGoodStartsNothing) {
  boot();
  give_keys();
  const auto with = [&](const auto& change) {
    pb::ContainerIdentifier grant = grant_of(1);
    change(grant);
    return ask_start(signed_token(grant));
  };
  EXPECT_THAT(with([](auto& grant) { grant.set_expires_at(1); }), HasSubstr("expired"));
  EXPECT_THAT(with([](auto& grant) { grant.set_node("b:1"); }), HasSubstr("for the node b:1"));
  EXPECT_THAT(with([](auto& grant) { grant.set_user("bo"); }), HasSubstr("another user's"));
  EXPECT_THAT(with([](auto& grant) { grant.set_manager_id(76); }),
              HasSubstr("InvalidContainerException"));
  EXPECT_THAT(
      with([](auto& grant) { hadoop::to_proto(kOtherApplication, 1, 1, *grant.mutable_id()); }),
      HasSubstr("of another application"));
  pb::Token enlarged = signed_token(grant_of(1));
  pb::ContainerIdentifier grant;
  ASSERT_TRUE(grant.ParseFromString(enlarged.identifier()));
  grant.mutable_resource()->set_memory_mb(4096);
  enlarged.set_identifier(grant.SerializeAsString());
  for (const pb::Token& token : {enlarged, signed_token(grant_of(1), 1), pb::Token()}) {
    EXPECT_THAT(ask_start(token), HasSubstr("InvalidToken"));
  }
  EXPECT_EQ(ask_start(signed_token(grant_of(1))), kDone);
}

TEST_F(ContainerProtocol, OnlyItsOwnApplicationsNodeTokenReachesAContainer) {
  boot();
  give_keys();
  ASSERT_EQ(ask_start(signed_token(grant_of(1))), kDone);
  caller.set_password("a guess");
  EXPECT_THAT(ask_stop(1), testing::AnyOf(HasSubstr("InvalidToken"), HasSubstr("SaslException")));
  caller = {};
  EXPECT_THAT(ask_stop(1), HasSubstr("AccessControlException"));
  caller = node_token_of(kTestApplication, 1, "b:1");
  EXPECT_THAT(ask_stop(1), AllOf(HasSubstr("InvalidToken"), HasSubstr("not one for the node a:1")));
  caller = node_token_of(kTestApplication, 2);
  EXPECT_THAT(ask_stop(1), HasSubstr("InvalidToken"));
  caller = node_token_of(kOtherApplication);
  for (const ApplicationId claimed : {kTestApplication, kOtherApplication}) {
    EXPECT_THAT(ask_stop(1, claimed), HasSubstr("another application's"));
    EXPECT_THAT(ask_status(1, claimed), HasSubstr("another application's"));
  }
  open_gate();
  EXPECT_EQ(outcome(1).exit_status, 0);
}

TEST_F(ContainerProtocol, NoContainerStartsTwiceOrAfterAStopOrItsApplicationsEnd) {
  boot();
  give_keys();
  ASSERT_EQ(ask_start(signed_token(grant_of(1)), running("true")), kDone);
  EXPECT_THAT(ask_start(signed_token(grant_of(1))), HasSubstr("cannot start again"));
  outcome(1);
  tell(forget_order(1));
  tell(stop_order(2, exit_status::kPreempted));
  outcome(2);
  halt();
  boot();
  give_keys();
  EXPECT_THAT(ask_start(signed_token(grant_of(1))), HasSubstr("cannot start again"));
  EXPECT_THAT(ask_start(signed_token(grant_of(2))), HasSubstr("cannot start again"));
  end_application();
  EXPECT_THAT(ask_start(signed_token(grant_of(3))), HasSubstr("its application has ended"));
}

TEST_F(ContainerProtocol, AMastersKeyOutlastsRollsAndTheAgentButNotItsApplication) {
  boot();
  give_keys();
  ASSERT_EQ(ask_start(signed_token(grant_of(1))), kDone);
  wait_until_running(1);
  give_keys(5);
  EXPECT_EQ(ask_start(signed_token(grant_of(2), 105)), kDone);
  halt();
  boot();
  give_keys(6);
  EXPECT_EQ(ask_status(1), kDone);
  const pb::Token own = std::exchange(caller, node_token_of(kOtherApplication));
  EXPECT_THAT(ask_status(1), HasSubstr("InvalidToken"));
  caller = own;
  end_application();
  log();
  EXPECT_THAT(ask_status(1), HasSubstr("InvalidToken"));
}

TEST_F(ContainerProtocol, NeedingAnAuxiliaryServiceFailsBothTheCallAndTheContainer) {
  boot();
  give_keys();
  Context context = running("true");
  context.add_service_data()->set_key("spark_shuffle");
  EXPECT_THAT(ask_start(signed_token(grant_of(1)), context),
              AllOf(HasSubstr("InvalidAuxServiceException"), HasSubstr("heddle.service=")));
  EXPECT_THAT(outcome(1).diagnostics, HasSubstr("spark_shuffle"));
}

}  // namespace
}  // namespace heddle
