#include "messages/hadoop/master_launch.h"

#include <fmt/core.h>
#include <kj/debug.h>

#include <algorithm>

#include "messages/hadoop/credentials.h"
#include "messages/hadoop/tokens.h"

namespace heddle::hadoop {
namespace {

template <class Entries, class Test>
void erase_entries(Entries& entries, Test test) {
  entries.erase(std::remove_if(entries.begin(), entries.end(), test), entries.end());
}

void set_variable(pb::LaunchContext& context, const std::string& name, std::string value) {
  erase_entries(*context.mutable_environment(),
                [&](const pb::Entry& entry) { return entry.key() == name; });
  pb::Entry& entry = *context.add_environment();
  entry.set_key(name);
  entry.set_value(std::move(value));
}

}  // namespace

std::string prepare_master_launch(std::string_view context, const MasterLaunchInput& input) {
  pb::LaunchContext launch;
  KJ_REQUIRE(launch.ParseFromArray(context.data(), static_cast<int>(context.size())));
  auto credentials = read_credentials(launch.credentials());
  KJ_REQUIRE(credentials.has_value());

  const uint64_t timestamp = input.application.getClusterTimestamp();
  const uint32_t sequence = input.application.getSequence();
  pb::AttemptId attempt;
  attempt.mutable_application()->set_cluster_timestamp(static_cast<int64_t>(timestamp));
  attempt.mutable_application()->set_sequence(static_cast<int32_t>(sequence));
  attempt.set_number(static_cast<int32_t>(input.attempt));

  // A job that a master submits, as Oozie's launcher does, may carry that master's token along.
  const pb::Token token = master_token(attempt, input.key);
  erase_entries(*credentials->mutable_tokens(), [&](const pb::Credential& entry) {
    return entry.alias().empty() || entry.token().kind() == token.kind();
  });
  *credentials->add_tokens()->mutable_token() = token;
  credentials->mutable_tokens()->SwapElements(0, credentials->tokens_size() - 1);  // It goes first.
  launch.set_credentials(write_credentials(*credentials));

  set_variable(launch, "APPLICATION_WEB_PROXY_BASE",
               fmt::format("/proxy/application_{}_{:04}", timestamp, sequence));
  set_variable(launch, "APP_SUBMIT_TIME_ENV", std::to_string(input.submitted_at_ms));
  // Masters built for Hadoop 2 read this.
  set_variable(launch, "MAX_APP_ATTEMPTS", std::to_string(input.max_attempts));
  return launch.SerializeAsString();
}

}  // namespace heddle::hadoop
