#include "actors/manager/application/master_job.h"

#include <fmt/core.h>

#include "actors/manager/application/attempts.h"
#include "actors/manager/application/master_containers.h"
#include "actors/manager/application/master_orders.h"
#include "actors/manager/application/master_session.h"
#include "actors/manager/application/master_start.h"
#include "actors/manager/calls.h"
#include "actors/manager/store/store_keys.h"
#include "actors/manager/wire_lists.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

using AttemptPhase = wire::AttemptState;

constexpr Duration kLongestWaitForNode = std::chrono::seconds(30);
// The launch deadline for a container recovered after a crash. It is short, because the master may
// never have heard of the container.
constexpr Duration kLaunchOfAdopted = std::chrono::minutes(1);

// As in YARN, a master that the cluster took away does not use up an attempt.
bool is_masters_fault(int32_t status) {
  return status != exit_status::kPreempted && status != exit_status::kAborted &&
         status != exit_status::kDisksFailed && status != exit_status::kKilledByManager;
}

class MasterJob final : public Workload, private ContainerDriver::Owner {
 public:
  MasterJob(const ApplicationParts& parts, MasterJobRecords records)
      : parts_(parts),
        job_(std::move(records.job)),
        spec_(std::move(records.spec)),
        attempts_(parts.state, std::move(records.earlier_attempts)) {
    stop_earlier_masters();
    state_.ended() && attempts_.has_ended() ? driver_.stop_all() : driver_.pursue();
  }

  void receive(const Address& from, const Message& message) override {
    if (message.type() == kType<wire::MasterCall>)
      return take_call(from, message.as<wire::MasterCall>());
    driver_.receive(from, message);
  }

  void take_answer(wire::ApplicationAnswer::Reader answer, Speaker::Heard heard) override {
    if (session_ && (heard.news || heard.answered)) session_->take_answer(answer);
    if (!heard.news) return;
    driver_.take_answer(answer);
    knows_ledger_ = knows_ledger_ || answer.hasLedger();
  }

  void fail_attempt(uint32_t attempt, const std::string& why) override {
    if (attempt == 0 || attempt > attempts_.number()) {
      throw Refused(fmt::format("there is no {}", name_of(attempt)),
                    wire::RefusalKind::NO_SUCH_ATTEMPT);
    }
    if (attempt == attempts_.number() && !state_.ended()) fail(why, true);
  }

  void advance() override {
    follow_master();
    if (session_) {
      session_->follow_inheritance();
      for (const ContainerId id : session_->answer_if_ready())
        containers_.delivered(id, launch_expiry());
    }
    containers_.advance(unacknowledged_, session_ ? session_->applications() : 1);
    if (state_.end_is_committed() && attempts_.has_ended()) {
      driver_.stop_all();
      give_up_outcomes();
      if (driver_.idle()) containers_.tell_nodes_of_end();
    }
    if (!state_.end_is_committed()) return;
    for (const Address& caller : std::exchange(leaving_, {})) context_.send(caller, reply_done());
  }

  bool lingers() const override { return attempts_.phase() == AttemptPhase::FINISHING; }

  bool has_demand() const override {
    return master_told_ != attempts_.master() || (session_ && session_->has_demand());
  }

  void write_demand(wire::Demand::Builder out, bool snapshot) override {
    if (session_) {
      session_->write_demand(out, snapshot);
    } else if (snapshot && attempts_.phase() == AttemptPhase::SCHEDULED) {
      // Only a snapshot carries the master's ask, which is enough as each attempt begins a
      // generation.
      auto ask = out.initAsks(1)[0];
      write_master_ask(parts_, job_.as<wire::Job>(), ask);
      if (parts_.environment.options.masters_avoid_failed_nodes) {
        const std::vector<std::string> nodes = attempts_.nodes_of_failures();
        to_wire(nodes, ask.initAvoidedNodes(nodes.size()));
      }
    }
    if (std::exchange(master_told_, attempts_.master()) == attempts_.master() && !snapshot) return;
    const std::vector<uint64_t> masters = attempts_.masters();
    out.setMasters(kj::arrayPtr(masters.data(), masters.size()));
  }

  void add_to_commit(StoreWork& work) override {
    attempts_.add_to_commit(work);
    for (const auto& [kind, record] :
         {std::pair(store_keys::kJobs, job_), {store_keys::kMasters, spec_}}) {
      const std::string key = store_keys::key(kind, to_string(state_.id()));
      if (!state_.committed_record()) work.puts.emplace_back(key, record);
      if (state_.settled()) work.erases.push_back(key);
    }
  }

  void committed(const std::vector<ContainerId>& containers) override {
    if (!state_.settled()) driver_.committed(containers);
  }

  bool idle() const override { return driver_.idle() && leaving_.empty() && attempts_.has_ended(); }
  void settle() override { containers_.store_the_last(); }

  std::optional<WaitReason> own_wait_reason() const override {
    if (session_ || !has_master() || state_.ended()) return std::nullopt;
    return why_unregistered(parts_);
  }

  void write_figures(wire::ApplicationSummary::Builder out) const override {
    if (state_.ended()) return;
    const auto settings = parts_.environment.settings();
    const ResourceTypes& types = settings->plan().types;
    Resources pending = session_ ? session_->asks().pending(types) : Resources();
    if (attempts_.phase() == AttemptPhase::SCHEDULED)
      pending = master_size(types, job_.as<wire::Job>());
    to_wire(types.named(pending), out.getUsage().initPending(types.size()));
    out.setProgress(progress_);
  }

  void write_report(wire::ApplicationReport::Builder out) const override { attempts_.write(out); }

 private:
  wire::MasterSpec::Reader spec() const { return spec_.as<wire::MasterSpec>(); }
  std::string name_of(uint32_t attempt) const { return attempt_name(state_.id(), attempt); }
  std::string bounded(std::string_view diagnostics) const {
    return bounded_diagnostics(diagnostics, parts_.environment.options.most_diagnostics_characters);
  }
  Duration launch_expiry() const { return parts_.environment.options.launch_expiry; }
  bool has_master() const {
    return attempts_.phase() >= AttemptPhase::ALLOCATED && !attempts_.has_ended();
  }

  void take_call(const Address& caller, wire::MasterCall::Reader call) {
    if (call.isFinish() && state_.ended()) {
      // A killed master may still unregister. Acknowledge that, but keep the outcome as it is.
      leaving_.insert(caller);
    } else if (call.getAttempt() != attempts_.number() || !has_master()) {
      context_.send(caller, attempt_has_ended(call.getAttempt()));
    } else if (attempts_.phase() == AttemptPhase::FINISHING) {
      context_.send(caller, reply_after_farewell(call));
    } else {
      last_heard_ = context_.now();
      try {
        serve(caller, call);
      } catch (const Refused& refused) {
        context_.send(caller, reply_refusal(refused));
      }
    }
  }

  Message attempt_has_ended(uint32_t attempt) const {
    return reply_refusal(fmt::format("{} is not running", name_of(attempt)),
                         wire::RefusalKind::NO_SUCH_ATTEMPT);
  }

  void serve(const Address& caller, wire::MasterCall::Reader call) {
    if (call.isRegister()) return take_registration(caller, call.getRegister());
    if (call.isFinish() && attempts_.phase() == AttemptPhase::RUNNING) {
      return take_farewell(caller, call.getFinish());
    }
    // A late copy of a call from before the registration could pass for one of the new session's.
    if (!session_ || !call.isAllocate() || caller == last_unregistered_) {
      last_unregistered_ = caller;
      throw Refused(
          fmt::format("{} has not registered with this manager", name_of(call.getAttempt())),
          wire::RefusalKind::NOT_REGISTERED);
    }
    if (session_->take_allocate(caller, call.getAllocate())) take_rest_of(call.getAllocate());
  }

  void take_registration(const Address& caller, wire::MasterRegistration::Reader registration) {
    if (session_ && session_->take_registration(caller)) return;
    // As in YARN, only an unmanaged master that keeps its containers may register again. It then
    // inherits them.
    if (session_ && (!spec().getUnmanaged() || !spec().getKeepsContainers())) {
      throw Refused(
          fmt::format("Application Master is already registered : {}", to_string(state_.id())),
          wire::RefusalKind::OUT_OF_TURN);
    }
    const bool starts_over = session_.has_value();
    if (starts_over) {
      end_session();
      parts_.speaker.begin_generation();
    }
    MasterSession& session = session_.emplace(parts_, spec(), driver_, unacknowledged_, caller);
    for (const auto& [id, run] : state_.runs()) {
      const bool inherited = starts_over || run.attempt < attempts_.number();
      if (inherited && !run.terms->master && !driver_.is_stopping(id))
        session.tell_of_inheritance(id);
    }
    state_.edit(
        [&](wire::ApplicationRecord::Builder out) { write_registration(registration, out); });
  }

  void take_rest_of(wire::Allocate::Reader allocate) {
    for (const uint64_t id : allocate.getReleases()) {
      if (id != attempts_.master().value) containers_.release({id});
    }
    const float progress = allocate.getProgress() > 0 ? std::min(allocate.getProgress(), 1.0F) : 0;
    if (std::exchange(progress_, progress) != progress || allocate.getRows().size() != 0)
      state_.touch();
    const std::string url = bounded_url(allocate.getTrackingUrl());
    if (allocate.hasTrackingUrl() && url != view(attempts_.current().getTrackingUrl())) {
      attempts_.edit([&](wire::AttemptReport::Builder out) { out.setTrackingUrl(url); });
    }
  }

  void take_farewell(const Address& caller, wire::MasterFarewell::Reader farewell) {
    const std::string diagnostics = bounded(view(farewell.getDiagnostics()));
    state_.end(wire::ApplicationState::FINISHED, farewell.getFinalStatus(), diagnostics,
               context_.now());
    attempts_.edit([&](wire::AttemptReport::Builder out) {
      out.setState(AttemptPhase::FINISHING);
      out.setTrackingUrl(bounded_url(farewell.getTrackingUrl()));
    });
    end_session();
    parts_.speaker.begin_generation();
    if (spec().getUnmanaged()) end_attempt_as(AttemptPhase::FINISHED);
    leaving_.insert(caller);
  }

  void end_session() {
    if (!session_) return;
    session_->refuse_caller(attempt_has_ended(attempts_.number()));
    const std::vector<ContainerId> undelivered = session_->asks().deliver();
    session_.reset();
    for (const ContainerId id : undelivered) {
      driver_.stop(id, {exit_status::kAborted, "Its master ended before it was told of it."});
    }
  }

  // Ends the attempt and its session. The attempt gets the application's diagnostics.
  void end_attempt_as(AttemptPhase phase) {
    attempts_.end(phase, state_.record().getDiagnostics(), context_.now());
    end_session();
  }

  void follow_master() {
    if (attempts_.has_ended()) return;
    const bool finishing = attempts_.phase() == AttemptPhase::FINISHING;
    if (state_.ended() && !finishing) return end_attempt_as(AttemptPhase::KILLED);
    if (!has_master()) return;
    const ContainerRun* const master = state_.live_run(attempts_.master());
    if (attempts_.phase() == AttemptPhase::ALLOCATED && master != nullptr && master->reported) {
      state_.edit(
          [this](wire::ApplicationRecord::Builder out) { write_launch(context_.now(), out); });
    }
    const Duration expiry = parts_.environment.options.master_expiry;
    // Wait a little past the expiry, so that a dead node is declared lost first. A master that died
    // with its node then does not use up an attempt.
    const Time deadline = last_heard_ + expiry + std::min(expiry / 10, kLongestWaitForNode);
    if (context_.now() < deadline) return parts_.alarm.set_for(deadline);
    if (finishing) return end_attempt_as(AttemptPhase::FINISHED);
    fail(fmt::format(
             "Its master was silent for {:g} s (yarn.am.liveness-monitor.expiry-interval-ms).",
             to_seconds(expiry)),
         true);
  }

  void fail(const std::string& why, bool counts) {
    const Time now = context_.now();
    const std::string failed = name_of(attempts_.number());
    attempts_.end(AttemptPhase::FAILED, bounded(why), now);
    end_session();
    progress_ = 0;
    const Duration window(spec().getFailureWindowMicros());
    const uint32_t failures =
        attempts_.failures_since(window > Duration::zero() ? now - window : Time{}) + 1;
    if (spec().getUnmanaged() || (counts && failures >= spec().getMaxAttempts())) {
      return state_.end(wire::ApplicationState::FAILED, wire::FinalStatus::FAILED,
                        bounded(fmt::format("It failed {} time{}, which is its limit. In {}: {}",
                                            failures, failures == 1 ? "" : "s", failed, why)),
                        now);
    }
    context_.log(LogLevel::info, fmt::format("{} failed, and the next begins: {}", failed, why));
    attempts_.begin_next(counts, now);
    parts_.speaker.begin_generation();
    stop_earlier_masters();
    if (spec().getKeepsContainers()) return stop_the_unlaunched();
    stop_where([](const ContainerRun&) { return true; });
    give_up_outcomes();
  }

  // Stops the containers that the failed master never launched. The next master gets no token for
  // them, so it could not use them.
  void stop_the_unlaunched() {
    for (const auto& [id, run] : state_.runs()) {
      if (!run.reported && !run.launched_by_manager()) driver_.stop_unless_launched(id);
    }
  }

  void stop_earlier_masters() {
    stop_where([this](const ContainerRun& run) {
      return run.terms->master && run.attempt < attempts_.number();
    });
  }

  void stop_where(const std::function<bool(const ContainerRun&)>& unwanted) {
    for (const auto& [id, run] : state_.runs()) {
      if (unwanted(run)) driver_.stop(id, {exit_status::kAborted, "Its attempt has ended."});
    }
  }

  void give_up_outcomes() {
    const auto outcomes = std::exchange(unacknowledged_, {});
    driver_.forget({outcomes.begin(), outcomes.end()});
  }

  bool take_grant(wire::Grant::Reader grant) override {
    first_grant_ = std::min(first_grant_, ContainerId{grant.getContainer()});
    const bool for_master = AskId{grant.getAsk()} == kMasterAsk;
    std::shared_ptr<const RunTerms> terms;
    if (for_master && attempts_.phase() == AttemptPhase::SCHEDULED) {
      terms = master_terms(job_.as<wire::Job>());
      attempts_.edit([&](wire::AttemptReport::Builder out) { write_allocation(grant, out); });
      last_heard_ = context_.now();
    } else if (!for_master && session_) {
      terms = session_->asks().take_grant(grant);
    }
    if (!terms) return false;
    ContainerRun run = ContainerRun::of(grant, std::move(terms));
    run.attempt = attempts_.number();
    containers_.add({grant.getContainer()}, std::move(run));
    return true;
  }

  // Recovers a container that a master launched. Those are not stored, so after a restart only the
  // nodes and the ledger know of them.
  bool adopt(ContainerId id, ContainerRun found, bool finished) override {
    const bool from_before =
        id.epoch() < parts_.environment.epoch.number || !knows_ledger_ || finished;
    if (!recovered_ || id >= first_grant_ || !from_before || state_.settled()) return false;
    if (found.terms->master || found.ask == kMasterAsk) return false;
    found.attempt = attempt_of(id, attempts_.masters());
    const bool inherited = found.attempt < attempts_.number();
    // Refuse an earlier attempt's running container unless containers are kept. Accept a finished
    // one regardless, as it may count toward the preemption totals.
    if (inherited && !spec().getKeepsContainers() && !finished) return false;
    // Adopt only once: a node may repeat an end that was told to the master and since dropped here.
    if (!adopted_.insert(id).second) return false;
    if (!finished) found.started = found.granted;
    containers_.add(id, std::move(found));
    containers_.delivered(id, std::min(launch_expiry(), kLaunchOfAdopted));
    if (inherited && !finished) driver_.stop_unless_launched(id);
    if (inherited && session_) session_->tell_of_inheritance(id);
    return true;
  }

  void container_promoted(ContainerId id) override {
    if (session_ && state_.run(id).terms->asked_as_opportunistic) session_->tell_of_promotion(id);
  }

  void container_finished(ContainerId id) override {
    const ContainerRun& run = state_.run(id);
    if (run.terms->master) return master_finished(id, run);
    if (session_ && run.exit_status == exit_status::kEvicted)
      session_->asks().count_eviction(run.terms->priority);
    if (containers_.finished(id)) return keep_for_master(id);
    if (session_) session_->asks().take_back(id, run.ask);
  }

  void outcome_recovered(ContainerId id) override { keep_for_master(id); }

  void keep_for_master(ContainerId id) {
    const ContainerRun& run = state_.run(id);
    if (state_.ended() || run.terms->master) return;
    if (run.attempt == attempts_.number() || spec().getKeepsContainers())
      unacknowledged_.insert(id);
  }

  void master_finished(ContainerId id, const ContainerRun& run) {
    if (id != attempts_.master() || attempts_.has_ended()) return;
    if (attempts_.phase() == AttemptPhase::FINISHING) return end_attempt_as(AttemptPhase::FINISHED);
    if (state_.ended()) return;
    fail(fmt::format("Its master {} on {} ended with status {} before it unregistered.{}{}",
                     container_name(state_.id(), id, run.attempt), run.node.name(), run.exit_status,
                     run.diagnostics.empty() ? "" : " ", run.diagnostics),
         is_masters_fault(run.exit_status));
  }

  bool holds_outcome(ContainerId id) const override { return unacknowledged_.contains(id); }

  Message launch_of(const std::vector<ContainerId>& containers) const override {
    return master_launch(parts_, job_.as<wire::Job>(), spec(), containers.front());
  }

  const ApplicationParts parts_;
  Context& context_ = parts_.context;
  ApplicationState& state_ = parts_.state;
  const Message job_;
  const Message spec_;
  const bool recovered_ = static_cast<bool>(state_.committed_record());
  Attempts attempts_;
  ContainerDriver driver_{parts_, *this};
  MasterContainers containers_{parts_, driver_};
  absl::btree_set<ContainerId> unacknowledged_;
  absl::btree_set<ContainerId> adopted_;
  std::optional<MasterSession> session_;
  std::set<Address> leaving_;  // Callers who wait for the end to be committed.
  Address last_unregistered_;  // Each call has an address of its own.
  Time last_heard_ = context_.now();
  float progress_ = 0;
  bool knows_ledger_ = false;
  ContainerId master_told_;
  ContainerId first_grant_{UINT64_MAX};  // The lowest id granted since this actor started.
};

}  // namespace

std::unique_ptr<Workload> make_master_job(const ApplicationParts& parts, MasterJobRecords records) {
  return std::make_unique<MasterJob>(parts, std::move(records));
}

}  // namespace heddle
