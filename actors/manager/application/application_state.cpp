#include "actors/manager/application/application_state.h"

#include "actors/manager/container_ids.h"
#include "actors/manager/store/store_keys.h"
#include "actors/manager/wire_lists.h"
#include "messages/application_states.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

// A settled application never changes, so it keeps one version base across loads. The base is even,
// and so cannot collide with a live application's.
constexpr uint32_t kSettledVersionBase = 2;

std::optional<Time> time_unless_zero(int64_t micros) {
  return micros == 0 ? std::nullopt : std::optional(time_from_micros(micros));
}

// A TaskRunRecord and a ContainerReport share these fields.
template <class Builder>
void write_run(ContainerId id, const ContainerRun& run, Builder out) {
  out.setId(id.value);
  out.setTaskIndex(run.index);
  out.setAttempt(run.attempt);
  out.setNode(text_of(run.node));
  if (!run.node_http_address.empty()) out.setNodeHttpAddress(run.node_http_address);
  out.setExecution(to_wire(run.execution));
  to_wire(run.terms->size, out.initResources(run.terms->size.size()));
  out.setPriority(run.terms->priority);
  out.setMaster(run.terms->master);
  out.setGrantedAt(to_micros(run.granted));
  out.setStartedAt(to_micros(run.started.value_or(Time{})));
  out.setFinishedAt(to_micros(run.finished.value_or(Time{})));
  out.setExitStatus(run.exit_status);
  out.setDiagnostics(run.diagnostics);
  if (run.preemption) out.setPreemption(run.preemption.as<wire::PreemptionCause>());
}

}  // namespace

ContainerRun ContainerRun::of(wire::Grant::Reader grant, std::shared_ptr<const RunTerms> terms) {
  return {.ask = AskId{grant.getAsk()},
          .terms = std::move(terms),
          .node = Address(ActorKind::node, view(grant.getNode())),
          .node_generation = grant.getNodeGeneration(),
          .node_http_address = grant.getNodeHttpAddress(),
          .execution = from_wire(grant.getExecution()),
          .granted = time_from_micros(grant.getGrantedAt())};
}

void ContainerRun::write(ContainerId id, wire::ContainerReport::Builder out) const {
  write_run(id, *this, out);
  out.setState(finished  ? wire::ContainerState::COMPLETE
               : started ? wire::ContainerState::RUNNING
                         : wire::ContainerState::NEW);
}

ApplicationState::ApplicationState(wire::ApplicationRecord::Reader admitted, uint32_t version_base)
    : record_(Message::copy_of(admitted)), record_changed_(true), version_base_(version_base) {}

ApplicationState::ApplicationState(capnp::List<wire::StoreEntry>::Reader stored,
                                   uint32_t version_base)
    : record_(records_under<wire::ApplicationRecord>(stored, store_keys::kApplications).at(0)),
      committed_record_(record_),
      end_is_committed_(ended()),
      version_base_(settled() ? kSettledVersionBase : version_base) {
  std::shared_ptr<const RunTerms> last_terms;
  for (const Message& run : records_under<wire::TaskRunRecord>(stored, store_keys::kContainers)) {
    replay(run.as<wire::TaskRunRecord>(), last_terms);
  }
}

void ApplicationState::replay(wire::TaskRunRecord::Reader stored,
                              std::shared_ptr<const RunTerms>& last_terms) {
  RunTerms terms{.size = from_wire(stored.getResources()),
                 .priority = stored.getPriority(),
                 .master = stored.getMaster()};
  if (!last_terms || *last_terms != terms)
    last_terms = std::make_shared<RunTerms>(std::move(terms));
  const ContainerId id{stored.getId()};
  ContainerRun& run = *(runs_[id] = std::make_unique<ContainerRun>());
  run = {.index = stored.getTaskIndex(),
         .attempt = stored.getAttempt(),
         .ask = AskId{stored.getAsk()},
         .terms = last_terms,
         .node = Address(ActorKind::node, view(stored.getNode())),
         .node_generation = stored.getNodeGeneration(),
         .node_http_address = stored.getNodeHttpAddress(),
         .execution = from_wire(stored.getExecution()),
         .granted = time_from_micros(stored.getGrantedAt()),
         .started = time_unless_zero(stored.getStartedAt()),
         .finished = time_unless_zero(stored.getFinishedAt()),
         .exit_status = stored.getExitStatus(),
         .diagnostics = stored.getDiagnostics()};
  if (stored.hasPreemption()) run.preemption = Message::copy_of(stored.getPreemption());
  usage_.hold(run.terms->size, run.granted);
  touch(id, run);
  if (run.finished) count_outcome(run);
}

std::optional<Time> ApplicationState::deadline() const {
  return time_unless_zero(record().getDeadline());
}

bool ApplicationState::ended() const { return has_ended(summary()); }

void ApplicationState::end(wire::ApplicationState state, wire::FinalStatus status,
                           const std::string& diagnostics, Time now) {
  edit([&](wire::ApplicationRecord::Builder out) {
    out.getSummary().setState(state);
    out.getSummary().setFinalStatus(status);
    out.getSummary().setFinishedAt(to_micros(now));
    out.getSummary().setProgress(1);
    out.setDiagnostics(diagnostics);
  });
}

void ApplicationState::kill(const std::string& diagnostics, Time now) {
  if (!ended()) end(wire::ApplicationState::KILLED, wire::FinalStatus::KILLED, diagnostics, now);
}

std::vector<std::pair<ContainerId, const ContainerRun&>> ApplicationState::runs() const {
  std::vector<std::pair<ContainerId, const ContainerRun&>> all;
  all.reserve(runs_.size());
  for (const ContainerId id : ids_in_order(runs_)) all.emplace_back(id, run(id));
  return all;
}

bool ApplicationState::has_run_on(const Address& node) const {
  return std::ranges::any_of(runs_, [&](const auto& entry) { return entry.second->node == node; });
}

const ContainerRun* ApplicationState::find_run(ContainerId id) const {
  const auto entry = runs_.find(id);
  return entry == runs_.end() ? nullptr : entry->second.get();
}

const ContainerRun* ApplicationState::live_run(ContainerId id) const {
  const ContainerRun* const run = find_run(id);
  return run == nullptr || run->finished ? nullptr : run;
}

void ApplicationState::touch(ContainerId id, ContainerRun& run) {
  const uint32_t before = std::exchange(run.version, ++version_);
  if (!runs_by_version_) return;
  runs_by_version_->erase(before);
  runs_by_version_->emplace(run.version, id);
}

void ApplicationState::add_run(ContainerId id, ContainerRun run) {
  usage_.hold(run.terms->size, run.granted);
  if (run.launched_by_manager()) store_run(id);
  touch(id, *(runs_[id] = std::make_unique<ContainerRun>(std::move(run))));
}

// This and the next three cause no commit: after a restart, the node or the scheduler reports the
// same facts again.

void ApplicationState::report_run(ContainerId id, const Address& node,
                                  std::optional<Time> started) {
  ContainerRun& run = *runs_.at(id);
  if (!std::exchange(run.reported, true)) run.node = node;
  if (started && std::exchange(run.started, started) != started) touch(id, run);
}

void ApplicationState::locate_run(ContainerId id, std::string_view node_http_address) {
  runs_.at(id)->node_http_address = node_http_address;
}

void ApplicationState::promote_run(ContainerId id) {
  ContainerRun& run = *runs_.at(id);
  run.execution = ExecutionType::guaranteed;
  touch(id, run);
}

void ApplicationState::annotate_run(ContainerId id, std::string diagnostics) {
  ContainerRun& run = *runs_.at(id);
  run.diagnostics = std::move(diagnostics);
  touch(id, run);
}

void ApplicationState::finish_run(ContainerId id, const StopReason& outcome, Time when) {
  ContainerRun& run = *runs_.at(id);
  run.reported = true;
  run.finished = when;
  run.exit_status = outcome.exit_status;
  run.diagnostics = outcome.diagnostics;
  if (run.exit_status != exit_status::kPreempted) run.preemption = {};
  touch(id, run);
  // Preempted containers are always stored, because a restart recounts the preemption totals from
  // them.
  if (run.launched_by_manager() || run.exit_status == exit_status::kPreempted) store_run(id);
  count_outcome(run);
}

void ApplicationState::count_outcome(const ContainerRun& run) {
  const Time finished = run.finished.value_or(run.granted);
  usage_.release(run.terms->size, std::max(finished, run.granted));
  if (run.exit_status != exit_status::kPreempted) return;
  const Duration lost = finished - run.started.value_or(finished);
  preempted_.add(run.terms->size, lost, run.terms->master);
  preempted_by_attempt_[run.attempt].add(run.terms->size, lost, run.terms->master);
}

void ApplicationState::drop_run(ContainerId id) {
  const auto run = runs_.extract(id);
  if (run && runs_by_version_) runs_by_version_->erase(run.mapped()->version);
}

void ApplicationState::write_assignment(ContainerId id, wire::Assignment::Builder out) const {
  const ContainerRun& run = *runs_.at(id);
  out.setContainer(id.value);
  to_wire(id_, out.initApplication());
  out.setTaskIndex(run.index);
  out.setAttempt(run.attempt);
  out.setMaster(run.terms->master);
  to_wire(run.terms->size, out.initResources(run.terms->size.size()));
  out.setExecution(to_wire(run.execution));
  out.setNodeGeneration(run.node_generation);
  out.setAsk(static_cast<uint32_t>(run.ask));
  out.setGrantedAt(to_micros(run.granted));
}

void ApplicationState::write_preempted(uint32_t attempt, wire::Preempted::Builder out) const {
  const auto totals = preempted_by_attempt_.find(attempt);
  (totals == preempted_by_attempt_.end() ? PreemptionTotals() : totals->second).write(out);
}

Message ApplicationState::record_of(ContainerId id) const {
  const ContainerRun& run = *runs_.at(id);
  return Message::make<wire::TaskRunRecord>([&](wire::TaskRunRecord::Builder out) {
    write_run(id, run, out);
    out.setAsk(static_cast<uint32_t>(run.ask));
    out.setNodeGeneration(run.node_generation);
  });
}

StoreWork ApplicationState::begin_commit(Time now) {
  StoreWork work;
  if (record_changed_) {
    edit([&](wire::ApplicationRecord::Builder out) { write_figures(now, out.getSummary()); });
    work.puts.emplace_back(store_keys::key(store_keys::kApplications, to_string(id_)), record_);
    committing_record_ = record_;
    record_changed_ = false;
  }
  if (settled()) work.settles = id_;
  committing_runs_ = std::exchange(changed_runs_, {});
  for (const ContainerId id : committing_runs_) {
    work.puts.emplace_back(store_keys::container(id_, id), record_of(id));
  }
  return work;
}

std::vector<ContainerId> ApplicationState::end_commit() {
  if (committing_record_) {
    committed_record_ = std::exchange(committing_record_, {});
    end_is_committed_ = has_ended(committed_summary());
    touch();
  }
  const auto committed = std::exchange(committing_runs_, {});
  return {committed.begin(), committed.end()};
}

bool ApplicationState::is_committed(ContainerId id) const {
  return !changed_runs_.contains(id) && !committing_runs_.contains(id);
}

wire::ApplicationSummary::Reader ApplicationState::committed_summary() const {
  return committed_record_.as<wire::ApplicationRecord>().getSummary();
}

std::string_view ApplicationState::diagnostics() const {
  if (committed_summary().getState() == wire::ApplicationState::ACCEPTED) return wait_explanation_;
  return view(committed_record_.as<wire::ApplicationRecord>().getDiagnostics());
}

void ApplicationState::explain_wait(std::string explanation) {
  if (std::exchange(wait_explanation_, std::move(explanation)) != wait_explanation_) touch();
}

void ApplicationState::write_figures(Time now, wire::ApplicationSummary::Builder out) const {
  auto usage = out.initUsage();
  usage_.write(now, usage);
  preempted_.write(usage.initPreempted());
  if (!out.hasAttempt()) return;
  write_preempted(out.getAttempt().getNumber(), out.getAttempt().initPreempted());
}

void ApplicationState::write_containers(uint64_t since_version,
                                        wire::ApplicationReport::Builder out) const {
  std::vector<ContainerId> changed;
  const auto since =
      static_cast<uint32_t>(since_version >> 32 == version_base_ ? since_version : 0);
  if (since == 0) {
    changed = ids_in_order(runs_);
  } else {
    if (!runs_by_version_) {
      runs_by_version_.emplace();
      for (const auto& [id, run] : runs_) runs_by_version_->emplace(run->version, id);
    }
    for (auto at = runs_by_version_->upper_bound(since); at != runs_by_version_->end(); ++at) {
      changed.push_back(at->second);
    }
    std::ranges::sort(changed);
  }
  fill_list(out.initContainers(changed.size()), changed,
            [this](ContainerId id, auto report) { runs_.at(id)->write(id, report); });
}

}  // namespace heddle
