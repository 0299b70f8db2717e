#include "actors/manager/application/master_orders.h"

#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/wire_lists.h"
#include "messages/hadoop/master_launch.h"
#include "policies/model/java_text.h"

namespace heddle {
namespace {

constexpr size_t kMostUrlCharacters = size_t{64} << 10;
constexpr size_t kMostHostCharacters = 512;

}  // namespace

Resources master_size(const ResourceTypes& types, wire::Job::Reader job) {
  return types.dense_of_declared(from_wire(job.getGroups()[0].getResources()));
}

std::shared_ptr<const RunTerms> master_terms(wire::Job::Reader job) {
  return std::make_shared<RunTerms>(
      RunTerms{.size = from_wire(job.getGroups()[0].getResources()), .master = true});
}

void write_master_ask(const ApplicationParts& parts, wire::Job::Reader job,
                      wire::Demand::Ask::Builder out) {
  const auto group = job.getGroups()[0];
  out.setId(static_cast<uint32_t>(kMasterAsk));
  out.setSize(dense_wire(master_size(parts.environment.settings()->plan().types, job)));
  out.setLabel(group.getLabel());
  out.setCount(1);
  out.setMaster(true);
  out.setNeedsGuarantee(true);
  out.setUnrounded(parts.state.record().getUnrounded()[0]);
  out.setHosts(group.getHosts());
  out.setRacks(group.getRacks());
  out.setStrictLocality(group.getStrictLocality());
  out.setAskedAt(
      std::min(parts.state.summary().getAttempt().getStartedAt(), to_micros(parts.context.now())));
}

Message master_launch(const ApplicationParts& parts, wire::Job::Reader job,
                      wire::MasterSpec::Reader spec, ContainerId id) {
  const auto summary = parts.state.summary();
  const auto keys = parts.environment.keys();
  const auto submitted = spec.getContext().asChars();
  const std::string context =
      hadoop::prepare_master_launch({submitted.begin(), submitted.size()},
                                    {.application = summary.getId(),
                                     .attempt = parts.state.run(id).attempt,
                                     .max_attempts = spec.getMaxAttempts(),
                                     .submitted_at_ms = summary.getSubmittedAt() / 1000,
                                     .key = keys->as<wire::TokenKeys>().getMaster().getCurrent()});
  return Message::make<wire::Launch>([&](wire::Launch::Builder out) {
    out.setUser(summary.getUser());
    out.setHadoopContext(kj::arrayPtr(context.data(), context.size()).asBytes());
    if (spec.hasLogAggregation()) out.setLogAggregation(spec.getLogAggregation());
    auto assignment = out.initContainers(1)[0];
    parts.state.write_assignment(id, assignment);
    assignment.setLabel(job.getGroups()[0].getLabel());
  });
}

void write_allocation(wire::Grant::Reader grant, wire::AttemptReport::Builder out) {
  out.setState(wire::AttemptState::ALLOCATED);
  out.setMasterContainer(grant.getContainer());
  out.setMasterNode(grant.getNode());
  out.setMasterNodeHttpAddress(grant.getNodeHttpAddress());
}

void write_launch(Time now, wire::ApplicationRecord::Builder out) {
  auto summary = out.getSummary();
  summary.getAttempt().setState(wire::AttemptState::LAUNCHED);
  if (summary.getStartedAt() == 0) summary.setStartedAt(to_micros(now));
}

void write_registration(wire::MasterRegistration::Reader registration,
                        wire::ApplicationRecord::Builder out) {
  auto summary = out.getSummary();
  auto attempt = summary.getAttempt();
  summary.setState(wire::ApplicationState::RUNNING);
  // The registration can overtake the node's news of the launch.
  if (summary.getStartedAt() == 0) summary.setStartedAt(attempt.getStartedAt());
  attempt.setState(wire::AttemptState::RUNNING);
  attempt.setHost(std::string(first_characters(view(registration.getHost()), kMostHostCharacters)));
  attempt.setRpcPort(registration.getRpcPort());
  attempt.setTrackingUrl(bounded_url(registration.getTrackingUrl()));
}

Message reply_after_farewell(wire::MasterCall::Reader call) {
  if (!call.isAllocate()) {
    return reply_refusal("the master has already unregistered", wire::RefusalKind::OUT_OF_TURN);
  }
  return Message::make<wire::Allocation>([&](wire::Allocation::Builder out) {
    out.setResponseId(call.getAllocate().getResponseId());
  });
}

std::string bounded_diagnostics(std::string_view text, size_t most_characters) {
  const std::string_view kept = last_characters(text, most_characters);
  if (kept.size() == text.size()) return std::string(text);
  return fmt::format(
      "These are the last {} of {} characters (yarn.app.attempt.diagnostics.limit.kc):\n...{}",
      java_length(kept), java_length(text), kept);
}

std::string bounded_url(capnp::Text::Reader url) {
  // Drop an overlong URL, since a truncated one would lead somewhere else.
  return java_length(view(url)) > kMostUrlCharacters ? std::string() : std::string(url);
}

}  // namespace heddle
