#include "actors/manager/application/task_job.h"

#include <fmt/core.h>

#include "actors/manager/application/container_driver.h"
#include "actors/manager/store/store_keys.h"
#include "actors/manager/wire_lists.h"
#include "policies/lifecycle/failing_nodes.h"
#include "policies/lifecycle/task_table.h"
#include "policies/model/exit_status.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

class TaskJob final : public Workload, private ContainerDriver::Owner {
 public:
  TaskJob(const ApplicationParts& parts, Message job) : parts_(parts), job_(std::move(job)) {
    std::vector<uint32_t> counts = job_ ? read_groups() : std::vector{state_.summary().getTasks()};
    tasks_ = TaskTable(counts, state_.record().getRetries());
    for (const auto& [id, run] : state_.runs()) {
      tasks_.place_task(run.index);
      failing_nodes_.placed(run.node.name());
      if (run.finished) count_outcome(run);
    }
    state_.ended() ? driver_.stop_all() : driver_.pursue();
  }

  void receive(const Address& from, const Message& message) override {
    message.type() == kType<wire::NeedShipment> ? ship_to(from) : driver_.receive(from, message);
  }

  void take_answer(wire::ApplicationAnswer::Reader answer, Speaker::Heard heard) override {
    if (heard.answered) {
      for (auto& [ask, nodes] : std::exchange(avoided_in_flight_, {}))
        avoided_as_heard_[ask] = std::move(nodes);
    }
    if (!heard.news) return;
    for (const auto grant : answer.getGrants()) ++grants_seen_[AskId{grant.getAsk()}];
    driver_.take_answer(answer);
  }

  void fail_attempt(uint32_t /*attempt*/, const std::string& /*why*/) override {
    throw InputError("a job of `heddle run` has no attempts; kill it instead");
  }

  void advance() override {
    if (state_.ended()) return;
    open_groups();
    grown_.merge(tasks_.take_grown_asks());
    if (failing_nodes_.update(context_.now())) {
      for (const AskId ask : tasks_.waiting_asks()) grown_.insert(ask);
    }
    if (const auto lapse = failing_nodes_.next_lapse()) parts_.alarm.set_for(*lapse);
  }

  bool has_demand() const override { return !grown_.empty(); }

  void write_demand(wire::Demand::Builder out, bool snapshot) override {
    std::vector<AskId> asks(grown_.begin(), grown_.end());
    grown_.clear();
    if (snapshot) {
      asks = tasks_.waiting_asks();
      grants_seen_.clear();
      out.setBlacklist(job().getExcludedHosts());
    }
    fill_list(out.initAsks(asks.size()), asks,
              [this](AskId ask, auto entry) { write_ask(ask, entry); });
  }

  void add_to_commit(StoreWork& work) override {
    const std::string key = store_keys::key(store_keys::kJobs, to_string(state_.id()));
    if (!state_.committed_record()) work.puts.emplace_back(key, job_);
    if (state_.settled()) work.erases.push_back(key);
  }

  void committed(const std::vector<ContainerId>& containers) override {
    if (state_.end_is_committed()) driver_.stop_all();
    driver_.committed(containers);
  }

  bool idle() const override { return driver_.idle(); }
  void settle() override { job_ = {}; }

  void write_figures(wire::ApplicationSummary::Builder out) const override {
    if (state_.ended()) return;
    const auto settings = parts_.environment.settings();
    const ResourceTypes& types = settings->plan().types;
    Resources pending;
    for (const AskId ask : tasks_.waiting_asks()) pending += size_of(ask) * tasks_.waiting(ask);
    to_wire(types.named(pending), out.getUsage().initPending(types.size()));
    out.setProgress(static_cast<float>(tasks_.succeeded() + tasks_.failed()) /
                    static_cast<float>(tasks_.size()));
  }

  void write_report(wire::ApplicationReport::Builder out) const override {
    const uint32_t others = tasks_.succeeded() + tasks_.failed() + out.getTasksRunning();
    out.setTasksSucceeded(tasks_.succeeded());
    out.setTasksFailed(tasks_.failed());
    out.setTasksWaiting(state_.ended() ? 0 : tasks_.size() - others);
  }

 private:
  wire::Job::Reader job() const { return job_.as<wire::Job>(); }
  wire::TaskGroup::Reader group_of(AskId ask) const {
    return job().getGroups()[TaskTable::group_of(ask)];
  }
  Time opening_of(wire::TaskGroup::Reader group) const {
    return time_from_micros(state_.summary().getSubmittedAt() + group.getDelayMicros());
  }
  Resources size_of(AskId ask) const {
    return parts_.environment.settings()->plan().types.dense_of_declared(
        terms_.at(TaskTable::group_of(ask))->size);
  }

  // Loads the job's task groups, and returns the number of tasks in each.
  std::vector<uint32_t> read_groups() {
    std::vector<uint32_t> counts;
    for (const auto group : job().getGroups()) {
      terms_.push_back(std::make_shared<RunTerms>(RunTerms{from_wire(group.getResources())}));
      unopened_.emplace_back(opening_of(group), counts.size());
      counts.push_back(group.getCount());
    }
    std::ranges::sort(unopened_, std::greater{});
    return counts;
  }

  void open_groups() {
    for (; !unopened_.empty(); unopened_.pop_back()) {
      const auto [when, group] = unopened_.back();
      // A group with no delay opens even if the clock was set back over a restart.
      if (when > context_.now() && to_micros(when) != state_.summary().getSubmittedAt()) {
        return parts_.alarm.set_for(when);
      }
      tasks_.open_group(group);
    }
  }

  void write_ask(AskId ask, wire::Demand::Ask::Builder out) {
    const auto group = group_of(ask);
    out.setId(static_cast<uint32_t>(ask));
    out.setSize(dense_wire(size_of(ask)));
    out.setLabel(group.getLabel());
    out.setCount(tasks_.waiting(ask));
    out.setGrantsSeen(grants_seen_[ask]);
    out.setNeedsGuarantee(group.getGuaranteed() || TaskTable::insists_on_guarantee(ask));
    if (state_.record().hasUnrounded())
      out.setUnrounded(state_.record().getUnrounded()[TaskTable::group_of(ask)]);
    out.setHosts(group.getHosts());
    out.setRacks(group.getRacks());
    out.setStrictLocality(group.getStrictLocality());
    write_avoided_nodes(ask, out);
    // Until a task has run, date the ask from the group's opening, so that a restart does not reset
    // the measured wait.
    const Time now = context_.now();
    out.setAskedAt(to_micros(state_.has_runs() ? now : std::min(opening_of(group), now)));
  }

  // Lists the nodes to avoid, worst first: those that fail the whole job, then those on which one
  // of these tasks has failed.
  void write_avoided_nodes(AskId ask, wire::Demand::Ask::Builder out) {
    std::vector<std::string> nodes = failing_nodes_.avoided();
    for (std::string& node : tasks_.avoided_nodes(ask)) {
      if (!std::ranges::binary_search(failing_nodes_.avoided(), node))
        nodes.push_back(std::move(node));
    }
    if (nodes.empty()) return;
    to_wire(nodes, out.initAvoidedNodes(nodes.size()));
    avoided_in_flight_[ask] = std::move(nodes);
  }

  // Picks the task for a grant. A task returns to a node on which it failed only if the scheduler
  // knew to avoid that node, and so had no other. A grant made before it knew is given back.
  std::optional<uint32_t> task_for(AskId ask, std::string_view node) {
    if (const auto task = tasks_.place_afresh(ask, node)) return task;
    if (std::ranges::count(avoided_as_heard_[ask], node) != 0) return tasks_.place(ask);
    if (tasks_.waiting(ask) != 0) grown_.insert(ask);
    return std::nullopt;
  }

  bool take_grant(wire::Grant::Reader grant) override {
    const AskId ask{grant.getAsk()};
    const auto task = task_for(ask, view(grant.getNode()));
    if (!task) return false;
    ContainerRun run = ContainerRun::of(grant, terms_.at(TaskTable::group_of(ask)));
    run.index = *task;
    failing_nodes_.placed(run.node.name());
    state_.add_run({grant.getContainer()}, std::move(run));
    if (state_.summary().getState() == wire::ApplicationState::ACCEPTED) {
      state_.edit([this](wire::ApplicationRecord::Builder out) {
        out.getSummary().setState(wire::ApplicationState::RUNNING);
        out.getSummary().setStartedAt(to_micros(context_.now()));
      });
    }
    return true;
  }

  void container_finished(ContainerId id) override {
    const ContainerRun& run = state_.run(id);
    count_outcome(run);
    if (tasks_.done() && !state_.ended()) conclude(run.finished.value_or(context_.now()));
  }

  void count_outcome(const ContainerRun& run) {
    if (run.exit_status == 0) failing_nodes_.succeeded(run.node.name());
    if (TaskTable::is_failure(run.exit_status)) {
      tasks_.avoid(run.index, run.node.name());
      // A task that exceeds its own limits is no evidence against the node.
      if (run.exit_status != exit_status::kOverMemory &&
          run.exit_status != exit_status::kExcessLogs)
        failing_nodes_.failed(run.node.name(), run.finished.value_or(context_.now()));
    }
    const uint32_t failed = tasks_.failed();
    tasks_.end(run.index, run.exit_status, run.started.has_value());
    if (failed != 0 || tasks_.failed() == 0) return;
    first_failure_ =
        fmt::format("Task {} on {} ended with status {}.{}{}", run.index, run.node.name(),
                    run.exit_status, run.diagnostics.empty() ? "" : " ", run.diagnostics);
  }

  void conclude(Time when) {
    if (tasks_.failed() == 0) {
      return state_.end(wire::ApplicationState::FINISHED, wire::FinalStatus::SUCCEEDED, "", when);
    }
    state_.end(wire::ApplicationState::FAILED, wire::FinalStatus::FAILED,
               fmt::format("{} of {} task{} failed. {}", tasks_.failed(), tasks_.size(),
                           tasks_.size() == 1 ? "" : "s", first_failure_),
               when);
  }

  Message launch_of(const std::vector<ContainerId>& containers) const override {
    return Message::make<wire::Launch>([&](wire::Launch::Builder out) {
      out.setUser(state_.summary().getUser());
      out.setProgram(job().getProgram());
      out.setShipsFiles(job().getShipment().size() != 0);
      fill_list(out.initContainers(containers.size()), containers, [&](ContainerId id, auto entry) {
        state_.write_assignment(id, entry);
        entry.setLabel(group_of(state_.run(id).ask).getLabel());
      });
    });
  }

  void ship_to(const Address& node) {
    if (state_.ended() || !state_.has_run_on(node)) return;
    context_.send(node, Message::make<wire::Shipment>([this](wire::Shipment::Builder shipment) {
                    to_wire(state_.id(), shipment.initApplication());
                    shipment.setArchive(job().getShipment());
                  }));
  }

  const ApplicationParts parts_;
  Context& context_ = parts_.context;
  ApplicationState& state_ = parts_.state;
  Message job_;
  ContainerDriver driver_{parts_, *this};
  TaskTable tasks_;
  FailingNodes failing_nodes_;
  std::vector<std::shared_ptr<const RunTerms>> terms_;  // By group.
  std::vector<std::pair<Time, size_t>> unopened_;       // Groups, the soonest last.
  absl::btree_set<AskId> grown_;
  absl::btree_map<AskId, int64_t> grants_seen_;
  std::map<AskId, std::vector<std::string>> avoided_in_flight_;
  // What the scheduler has acknowledged.
  std::map<AskId, std::vector<std::string>> avoided_as_heard_;
  std::string first_failure_;
};

}  // namespace

std::unique_ptr<Workload> make_task_job(const ApplicationParts& parts, Message job) {
  return std::make_unique<TaskJob>(parts, std::move(job));
}

}  // namespace heddle
