#include "actors/manager/queue/job_terms.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "actors/manager/calls.h"
#include "actors/manager/wire_lists.h"
#include "messages/hadoop/launch.pb.h"
#include "policies/admission/application_traits.h"
#include "policies/model/input_error.h"
#include "policies/model/java_text.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// Far enough for any job, and near enough that adding it to a time cannot overflow.
constexpr Duration kLongestSpan = std::chrono::hours(24 * 365 * 100);

// Generous, because YARN has no limit, and Hive and Spark name applications after whole queries.
constexpr size_t kMostMasterNameCharacters = size_t{64} << 10;

void require_at_most(size_t amount, size_t most, std::string_view what) {
  if (amount > most) {
    throw InputError(fmt::format("the job has {} {}, and the limit is {}", amount, what, most));
  }
}

size_t count_tasks(wire::Job::Reader job) {
  size_t tasks = 0;
  for (const auto group : job.getGroups()) {
    if (group.getCount() == 0) throw InputError("a group of the job has no tasks");
    if (group.getDelayMicros() < 0 || Duration(group.getDelayMicros()) > kLongestSpan) {
      throw InputError("a group's delay is not between 0 and 100 years");
    }
    if (group.getStrictLocality() && group.getHosts().size() + group.getRacks().size() == 0) {
      throw InputError("strict locality needs a preferred host or rack");
    }
    tasks += group.getCount();
  }
  if (tasks == 0) throw InputError("the job has no tasks");
  return tasks;
}

void check_limits(wire::Job::Reader job, bool has_master) {
  if (job.getLifetimeMicros() < 0) throw InputError("the job's lifetime is negative");
  require_at_most(job.getRetries(), kMostRetries, "retries");
  require_at_most(job.getShipment().size(), kMostShipmentBytes, "bytes of shipped files");
  require_at_most(job.getProgram().totalSize().wordCount * sizeof(capnp::word), kMostProgramBytes,
                  "bytes of arguments and environment");
  if (!has_master)
    return require_at_most(job.getName().size(), kMostNameBytes, "bytes in its name");
  require_at_most(java_length(view(job.getName())), kMostMasterNameCharacters,
                  "characters in its name");
}

std::vector<std::string> stock_types(const Properties& site) {
  constexpr std::string_view kKey = "heddle.stock-nodes.application-types";
  return site.find(kKey) == nullptr ? std::vector<std::string>{"MAPREDUCE", "TEZ"}
                                    : site.list(kKey);
}

// Amazon EMR's key, which keeps masters off nodes that may be taken away.
std::optional<std::string> default_master_label(const Properties& site) {
  if (!site.flag("yarn.node-labels.enabled").value_or(true)) return std::nullopt;
  return site.text("yarn.node-labels.am.default-node-label-expression");
}

// What the master's launch context asks of its node that only a stock NodeManager can have, such
// as "the container runtime docker". Empty if nothing.
std::string stock_need_of(wire::MasterSpec::Reader spec) {
  hadoop::pb::LaunchContext context;
  const auto bytes = spec.getContext();
  if (spec.getUnmanaged() || !context.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size())))
    return {};
  for (const auto& variable : context.environment()) {
    if (variable.key() != "YARN_CONTAINER_RUNTIME_TYPE") continue;
    if (variable.value().empty() || variable.value() == "default") continue;
    return fmt::format("the container runtime {} (YARN_CONTAINER_RUNTIME_TYPE)",
                       in_quotes(variable.value()));
  }
  if (context.service_data().empty()) return {};
  return fmt::format("the auxiliary service {}", in_quotes(context.service_data(0).key()));
}

// As in YARN, a launch that cannot work fails the application, and not the call that submits it.
void fail_for_lack_of(const std::string& need, wire::ApplicationRecord::Builder record) {
  const std::string why = fmt::format(
      "No node can launch its master, which asks for {}. Heddle's agents lack that, and the "
      "cluster has no stock NodeManager. Add one, or submit the application without it.",
      need);
  auto summary = record.getSummary();
  summary.setState(wire::ApplicationState::FAILED);
  summary.setFinalStatus(wire::FinalStatus::FAILED);
  summary.setFinishedAt(summary.getSubmittedAt());
  record.setDiagnostics(why);
  auto attempt = summary.getAttempt();
  attempt.setState(wire::AttemptState::FAILED);
  attempt.setFinishedAt(summary.getSubmittedAt());
  attempt.setDiagnostics(why);
}

void settle_master_terms(const Environment& environment, wire::Admit::Reader admit,
                         wire::Admitted::Builder out) {
  const auto master = admit.getCall().getMaster();
  out.setMaster(master);
  const ManagerOptions& options = environment.options;
  const uint32_t asked = master.getMaxAttempts();
  out.getMaster().setMaxAttempts(
      std::min(asked == 0 ? options.default_attempts : asked, options.most_attempts));

  auto record = out.getRecord();
  auto summary = record.getSummary();
  const std::string_view type = view(master.getType());
  summary.setType(type.empty() ? "YARN" : std::string(type));
  std::vector<std::string> tags = from_wire(master.getTags());
  for (std::string& tag : tags) absl::AsciiStrToLower(&tag);
  to_wire(tags, summary.initTags(tags.size()));
  summary.setUnmanaged(master.getUnmanaged());
  auto attempt = summary.initAttempt();
  attempt.setNumber(1);
  attempt.setStartedAt(summary.getSubmittedAt());
  if (master.getUnmanaged()) attempt.setState(wire::AttemptState::LAUNCHED);
  const std::string need = stock_need_of(master);
  if (!need.empty() && admit.getOnlyAgents()) fail_for_lack_of(need, record);
  const bool stock = !need.empty() || ApplicationTraits{type, tags}.wants_stock_nodes(
                                          stock_types(environment.settings()->configuration->site));
  record.setNodeKind(stock ? wire::NodeKind::STOCK : wire::NodeKind::ANY);
  if (master.hasViewers()) record.setViewers(master.getViewers());
  if (master.hasModifiers()) record.setModifiers(master.getModifiers());
}

// Validates the job's tasks, and returns how many there are: 0 for a job that has a master.
size_t checked_task_count(wire::Call::Reader call, size_t most_tasks) {
  const auto job = call.getRequest().getSubmit().getJob();
  if (call.hasMaster()) {
    if (!call.getMaster().getUnmanaged() && count_tasks(job) != 1) {
      throw InputError("an application has one master");
    }
    return 0;
  }
  if (job.getProgram().getArguments().size() == 0) throw InputError("the job names no program");
  const size_t tasks = count_tasks(job);
  require_at_most(tasks, most_tasks, "tasks");
  return tasks;
}

template <class Reader>
std::optional<std::string> label_in(Reader holder) {
  return holder.hasLabel() ? std::optional<std::string>(holder.getLabel()) : std::nullopt;
}

}  // namespace

NamedResources settle_size(const QueuePlan& plan, const QueueSpec& leaf,
                           capnp::List<wire::Amount>::Reader asked,
                           const std::optional<Resources>& largest_node, Asker asker) {
  return refusing_as(wire::RefusalKind::INVALID_RESOURCES, [&] {
    NamedResources named = from_wire(asked);
    // Drop zero amounts: a client lists every type in its own files, even those unknown here.
    std::erase_if(named, [](const NamedAmount& each) { return each.amount == 0; });
    const Resources size =
        normalize_request(plan, leaf, plan.types.dense(named), largest_node, asker);
    if (size[kMemory] == 0) throw InputError("a task needs some memory; ask for memory-mb");
    return plan.types.named(size);
  });
}

std::string settle_label(const QueuePlan& plan, const QueueSpec& leaf,
                         const std::optional<std::string>& asked) {
  return refusing_as(wire::RefusalKind::INVALID_LABEL,
                     [&] { return choose_label(plan, leaf, asked); });
}

NamedResources stated_maximum(const QueuePlan& plan, const QueueSpec& queue,
                              const std::optional<Resources>& largest_node) {
  Resources most = maximum_request(plan, queue, largest_node, Asker::hadoop);
  for (int64_t& amount : most.amounts) amount = std::min<int64_t>(amount, INT32_MAX);
  return plan.types.named(most);
}

void settle_job_terms(const Environment& environment, const QueuePlan& plan, const QueueSpec& leaf,
                      wire::Admit::Reader admit, Time now, wire::Admitted::Builder out) {
  const auto call = admit.getCall();
  const auto submit = call.getRequest().getSubmit();
  const auto job = submit.getJob();
  const User user = user_of(call);
  check_limits(job, call.hasMaster());
  const size_t tasks = checked_task_count(call, environment.options.most_tasks);

  out.setReplyTo(call.getReplyTo());
  out.setJob(job);
  const auto largest_node =
      admit.hasLargestNode() ? std::optional(from_wire(admit.getLargestNode())) : std::nullopt;
  const auto job_label = label_in(call.getMaster());
  auto record = out.initRecord();
  auto unrounded = record.initUnrounded(job.getGroups().size());
  unsigned position = 0;
  for (auto group : out.getJob().getGroups()) {
    const auto asked = group.asReader();
    write_unrounded(from_wire(asked.getResources()), unrounded[position++]);
    const NamedResources size = settle_size(plan, leaf, asked.getResources(), largest_node,
                                            call.hasMaster() ? Asker::hadoop : Asker::task);
    to_wire(size, group.initResources(size.size()));
    auto label = asked.hasLabel() ? label_in(asked) : job_label;
    if (call.hasMaster() && label.value_or("").empty()) {
      if (auto fallback = default_master_label(environment.settings()->configuration->site))
        label = std::move(fallback);
    }
    group.setLabel(settle_label(plan, leaf, label));
  }

  record.setRetries(job.getRetries());
  auto summary = record.initSummary();
  summary.setId(submit.getApplication());
  summary.setName(job.getName());
  summary.setUser(user.name);
  if (call.hasMaster()) summary.setSubmittedFrom(call.getAddress());
  summary.setQueue(leaf.path);
  summary.setSubmittedAt(to_micros(now));
  summary.setTasks(tasks);
  const auto priority = job.getPriority();
  summary.setPriority(refusing_as(wire::RefusalKind::FORBIDDEN, [&] {
    return choose_priority(plan, leaf, user,
                           priority.isValue() ? std::optional(priority.getValue()) : std::nullopt);
  }));
  summary.setLabel(call.hasMaster() ? settle_label(plan, leaf, job_label)
                                    : out.getJob().getGroups()[0].asReader().getLabel().cStr());
  const Duration asked(job.getLifetimeMicros());
  const auto lifetime =
      choose_lifetime(leaf, asked == Duration::zero() ? std::nullopt : std::optional(asked));
  if (lifetime) record.setDeadline(to_micros(now + std::min(*lifetime, kLongestSpan)));
  summary.setDeadline(record.getDeadline());
  if (call.hasMaster()) settle_master_terms(environment, admit, out);
}

}  // namespace heddle
