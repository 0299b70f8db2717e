#include "tests/actors/simulation/chaos/chaos_world.h"

#include <capnp/dynamic.h>

#include "actors/simulation/agreement.h"
#include "policies/model/exit_status.h"
#include "tests/actors/simulation/chaos/passed_limits.h"
#include "tests/actors/simulation/chaos/simulated_master.h"
#include "tests/actors/simulation/chaos/spelling.h"
#include "tests/actors/simulation/chaos/unserved_asks.h"
#include "tests/actors/simulation/random_world.h"

namespace heddle {
namespace {

using namespace std::chrono_literals;
using Sentences = std::vector<std::string>;

constexpr Duration kStorm = 30s;
// Once faults have stopped, the actors must agree within this long, and some program must start or
// end this often while work is left.
constexpr Duration kTimeToMend = 2min;
constexpr int kPassesPerAudit = 8;
constexpr const char* kAdministrator = "heddle";

struct WorldJob {
  const TraceApplication* rows;
  bool has_master = false;
  bool holds = false;  // A third of its tasks never end, so that the ledger is full at the check.
  bool flaky = false;
  bool killed = false;
  bool accepted = false;

  const TraceGroup& group_of(uint32_t task) const {
    auto group = rows->groups.begin();
    for (; task >= group->count; ++group) task -= group->count;
    return *group;
  }
  int64_t most_of(std::string_view type) const {
    int64_t most = 0;
    for (const auto& group : rows->groups) most = std::max(most, amount_of(group.resources, type));
    return most;
  }
};

class ChaosWorld {
 public:
  ChaosWorld(uint64_t seed, Telling telling) : world_(seed), simulation_(seed) { tell(telling); }

  WorldResult run() {
    simulation_.run_for(2s);
    Chaos chaos(simulation_, cluster_, kStorm);
    plan_the_storm();
    simulation_.run_for(kStorm);
    chaos.stop();
    while (simulation_.now() < chaos.calm_at())
      simulation_.run_for(chaos.calm_at() - simulation_.now());
    for (const auto step : {&ChaosWorld::check_a_busy_cluster, &ChaosWorld::let_the_work_end,
                            &ChaosWorld::check_an_empty_cluster}) {
      if (violations().empty()) (this->*step)();
    }
    figures_.faults = chaos.counts();
    return {violations(), figures_};
  }

 private:
  uint64_t below(uint64_t bound) { return simulation_.random() % bound; }
  void at_some_time(Duration within, std::function<void()> event) {
    simulation_.after(Duration(below(static_cast<uint64_t>(within.count()))), std::move(event));
  }
  void count(WorldFigures::Happening what) { ++figures_.happenings.at(what); }

  Sentences violations() const {
    Sentences all = cluster_.checker().violations();
    for (const Sentences* more : {&simulation_.crashes(), &found_}) {
      all.insert(all.end(), more->begin(), more->end());
    }
    return all;
  }

  void tell(Telling telling) {
    simulation_.observe([this](const Address&, const Address&, const Message& message) {
      if (message.type() == kType<wire::Event> &&
          message.as<wire::Event>().getKind() == "node_lost") {
        count(WorldFigures::kLostNodes);
      }
    });
    if ((telling_ = telling) == Telling::nothing) return;
    simulation_.set_log([](LogLevel, std::string_view line) { fmt::print("{}\n", line); });
    if (telling != Telling::messages) return;
    simulation_.observe([this](const Address& from, const Address& to, const Message& message) {
      fmt::print("{:.6f} {} -> {} {}\n", seconds(), from.to_string(), to.to_string(),
                 spell_out(message));
    });
  }

  double seconds() const { return to_seconds(simulation_.now() - began_); }

  // Counts the call until it is answered.
  void call(const std::string& user, Message request,
            std::function<void(wire::Reply::Reader)> on_reply = {}) {
    ++calls_;
    cluster_.call(user, std::move(request), [this, on_reply = std::move(on_reply)](auto reply) {
      if (on_reply) on_reply(reply);
      --calls_;
    });
  }

  void plan_the_storm() {
    for (const TraceApplication& rows : world_.trace.applications) {
      simulation_.after(rows.submit, [this, &rows] {
        call(rows.user, Message::make<wire::Request>([](auto out) { out.setNewApplication(); }),
             [this, &rows](auto reply) { submit(from_wire(reply.getApplicationId()), rows); });
      });
    }
    for (uint64_t reloads = below(3); reloads > 0; --reloads)
      at_some_time(kStorm, [this] { reload(); });
    if (below(3) == 0) at_some_time(kStorm / 2, [this] { drain(); });
  }

  Message submission(ApplicationId id, const WorldJob& job) {
    TraceApplication rows = *job.rows;
    if (reloaded_) rows.queue = world_.any_leaf();
    if (job.has_master) {
      return master_submission(id, rows.queue, [&](auto master) {
        master.setType("SPARK");
        master.setKeepsContainers(below(2) == 0);
      });
    }
    return Message::make<wire::Request>([&](wire::Request::Builder out) {
      out.setSubmit(submission_of(id, rows).as<wire::Request>().getSubmit());
      out.getSubmit().getJob().setRetries(static_cast<uint32_t>(below(3)));
    });
  }

  void submit(ApplicationId id, const TraceApplication& rows) {
    WorldJob& job = jobs_[id] = {.rows = &rows, .has_master = below(3) == 0};
    job.holds = !job.has_master && below(4) == 0;
    job.flaky = below(4) == 0;
    call(rows.user, submission(id, job), [this, id, &job](wire::Reply::Reader reply) {
      job.accepted = reply.isDone();
      if (job.accepted) return at_some_time(15s, [this, id, &job] { meddle_with(id, job); });
      // A reload may take a queue away, or turn it into a parent.
      const std::string_view why = view(reply.getRefusal().getMessage());
      if (reloaded_ && why.find("root.") != std::string_view::npos) return;
      found_.push_back(fmt::format("{} was refused: {}", to_string(id), why));
    });
  }

  void meddle_with(ApplicationId id, WorldJob& job) {
    const uint64_t deed = below(6);
    if (deed == 0) return kill(id, job);
    if (deed > 3 || (deed == 3 && !job.has_master)) return;
    call(job.rows->user, Message::make<wire::ApplicationChange>([&](auto out) {
           to_wire(id, out.initApplication());
           if (deed == 1) out.setMove(world_.any_leaf());
           if (deed == 2) out.setPriority(0);
           if (deed == 3) out.setFailAttempt(1);
         }),
         [this, deed](auto reply) {
           if (deed == 1 && !reply.isRefusal()) count(WorldFigures::kMoves);
         });
  }

  void kill(ApplicationId id, WorldJob& job) {
    job.killed = true;
    count(WorldFigures::kKills);
    call(job.rows->user,
         Message::make<wire::Request>([&](auto out) { to_wire(id, out.initKill()); }),
         [this, id](wire::Reply::Reader reply) {
           if (reply.isDone()) return;
           found_.push_back(fmt::format("{} was acknowledged, and then: {}", to_string(id),
                                        view(reply.getRefusal().getMessage())));
         });
  }

  void reload() {
    reloaded_ = true;
    cluster_.rewrite_configuration(world_.draw_configuration());
    call(kAdministrator, Message::make<wire::Request>([](auto out) { out.setReload(); }),
         [this](wire::Reply::Reader reply) {
           if (reply.isWarnings()) return count(WorldFigures::kReloads);
           found_.push_back(
               fmt::format("a reload failed: {}", view(reply.getRefusal().getMessage())));
         });
  }

  Message drain_request(bool cancel) {
    return Message::make<wire::Request>([&](wire::Request::Builder out) {
      out.initDrain().setHost(drained_host_);
      out.getDrain().setCancel(cancel);
      if (!cancel && below(2) == 0)
        out.getDrain().setTimeoutMicros(static_cast<int64_t>(below(5'000'000)));
    });
  }

  void drain() {
    drained_host_ = host_of(world_.nodes[below(world_.nodes.size())].name);
    call(kAdministrator, drain_request(false), [this](wire::Reply::Reader reply) {
      if (reply.isDone()) count(WorldFigures::kDrains);
      at_some_time(kStorm / 2, [this] { call(kAdministrator, drain_request(true)); });
    });
  }

  SimulatedProgram program_of(ApplicationId id, uint32_t task) {
    const WorldJob& job = jobs_.at(id);
    const TraceGroup& group = job.group_of(task);
    if (job.holds && task % 3 == 0)
      return {1000h, 0, group.used_memory_mb, group.used_milli_vcores};
    return {group.duration, job.flaky && below(4) == 0 ? 1 : 0, group.used_memory_mb,
            group.used_milli_vcores};
  }

  void watch_program(size_t node, const ContainerRecord& record) {
    last_change_ = simulation_.now();
    figures_.digest =
        (figures_.digest ^ static_cast<uint64_t>(to_micros(last_change_))) * 0x9e3779b97f4a7c15 +
        record.id.value;
    if (telling_ != Telling::nothing) {
      fmt::print("{:.6f} machine {} {} (task {}) {}\n", seconds(), world_.nodes[node].name,
                 record.name(), record.task_index,
                 record.running()
                     ? "starts"
                     : fmt::format("ends with {}. {}", record.exit_status, record.diagnostics));
    }
    if (record.running()) count(WorldFigures::kPrograms);
    if (record.exit_status == exit_status::kPreempted) count(WorldFigures::kPreemptions);
    if (record.exit_status == exit_status::kEvicted) count(WorldFigures::kEvictions);
    if (record.exit_status > 0) count(WorldFigures::kTaskFailures);
    const auto assignment = record.assignment.as<wire::Assignment>();
    if (assignment.getMaster())
      watch_master({record.application, assignment.getAttempt()}, record.running());
  }

  void watch_master(AttemptId attempt, bool runs) {
    if (!runs) return masters_.at(attempt).die();
    if (attempt.number > 1) count(WorldFigures::kLaterAttempts);
    const auto wanted = static_cast<int32_t>(below(12));
    if (masters_.try_emplace(attempt, simulation_, cluster_, attempt, wanted, found_).second)
      return;
    found_.push_back(fmt::format("attempt {} of {} has two masters", attempt.number,
                                 to_string(attempt.application)));
  }

  void audit(Scheduler& scheduler, const Decisions& decisions) {
    if (++passes_ % kPassesPerAudit == 0 && found_.empty()) found_ = scheduler.audit();
    if (!found_.empty() || decides_nothing(decisions)) return;
    const std::vector<ContainerRecord> unreported = find_unreported(cluster_, scheduler);
    if (unreported.empty()) return;
    if (!decisions.grants.empty()) count(WorldFigures::kGrantsBesideUnreported);
    found_ = find_passed_limits(cluster_, scheduler, decisions, unreported, simulation_.now());
  }

  Sentences disagreements() {
    std::vector<ApplicationId> ids;
    for (const auto& [id, job] : jobs_) ids.push_back(id);
    if (calls_ > 0) return {fmt::format("{} calls have no answer", calls_)};
    return find_disagreements(cluster_, world_.configuration.plan->types, ids);
  }

  void await_nothing_from(const std::function<Sentences()>& check) {
    const Time deadline = simulation_.now() + kTimeToMend;
    Sentences last = check();
    while (!last.empty() && simulation_.now() < deadline) {
      simulation_.run_for(1700ms);
      last = check();
    }
    found_.insert(found_.end(), last.begin(), last.end());
  }

  void check_a_busy_cluster() {
    simulation_.run_until([this] { return calls_ == 0; }, kTimeToMend);
    // A late copy of the drain's request may have come after its cancellation.
    if (!drained_host_.empty()) call(kAdministrator, drain_request(true));
    await_nothing_from([this] {
      Sentences found = disagreements();
      for (const auto& [id, job] : jobs_) {
        if (!found.empty() || job.has_master || !cluster_.checker().is_live(id)) continue;
        const auto unserved =
            find_unserved_ask(cluster_, id, job.most_of(kMemoryName), job.most_of(kVcoresName));
        if (unserved) found.push_back(*unserved);
      }
      return found;
    });
    if (!cluster_.checker().unsettled().empty()) count(WorldFigures::kLiveAtTheCheck);
  }

  void let_the_work_end() {
    for (auto& [id, job] : jobs_) {
      if (job.holds && cluster_.checker().is_live(id)) kill(id, job);
    }
    last_change_ = simulation_.now();
    const Time deadline = simulation_.now() + 1h;
    while (!cluster_.checker().unsettled().empty() &&
           simulation_.now() < std::min(last_change_ + kTimeToMend, deadline)) {
      simulation_.run_for(1s);
    }
    for (const ApplicationId id : cluster_.checker().unsettled()) {
      std::string text = fmt::format("{} was acknowledged, and never finished.", to_string(id));
      const Message why = cluster_.call_and_wait(
          "auditor", Message::make<wire::Request>([&](auto out) { to_wire(id, out.initWhy()); }));
      if (why) text += fmt::format(" Asked why: {}", kj::str(why.as<wire::Reply>()).cStr());
      found_.push_back(text);
    }
  }

  void check_an_empty_cluster() {
    await_nothing_from([this] {
      if (cluster_.manager_host() == nullptr) return Sentences{"the manager is down"};
      const std::vector<Address> left = cluster_.manager_host()->all_of(ActorKind::application);
      return left.empty() ? disagreements() : Sentences{left[0].to_string() + " is left behind"};
    });
    if (!found_.empty()) return;
    const Message list = cluster_.call_and_wait(
        "auditor", Message::make<wire::Request>([](auto out) { out.setApplications(); }));
    std::map<ApplicationId, wire::FinalStatus> ends;
    for (const auto each : list.as<wire::Reply>().getApplications()) {
      ends[from_wire(each.getId())] = each.getFinalStatus();
    }
    for (const auto& [id, job] : jobs_) {
      const wire::FinalStatus end = ends[id];
      if (!job.accepted || end == wire::FinalStatus::SUCCEEDED ||
          (end == wire::FinalStatus::KILLED && job.killed) ||
          (end == wire::FinalStatus::FAILED && job.flaky && !job.has_master)) {
        continue;
      }
      found_.push_back(
          fmt::format("{} is listed with the final status {}", to_string(id), kj::str(end).cStr()));
    }
  }

  RandomWorld world_;
  Simulation simulation_;
  const Time began_ = simulation_.now();
  Telling telling_ = Telling::nothing;
  Sentences found_;
  WorldFigures figures_;
  std::map<ApplicationId, WorldJob> jobs_;
  std::map<AttemptId, SimulatedMaster> masters_;
  std::string drained_host_;
  bool reloaded_ = false;
  int calls_ = 0;
  int64_t passes_ = 0;
  Time last_change_{};
  SimulatedCluster cluster_{
      simulation_,
      {.configuration = world_.configuration,
       .options = {.node_expiry = Chaos::kNodeExpiry,
                   .default_attempts = 100,
                   .most_attempts = 100,
                   .master_expiry = 30s,
                   .launch_expiry = 30s},
       .nodes = world_.nodes,
       .programs = [this](ApplicationId id, uint32_t task) { return program_of(id, task); },
       .on_program = [this](size_t node, const auto& record) { watch_program(node, record); },
       .on_pass = [this](Scheduler& scheduler, const Decisions& made) { audit(scheduler, made); }}};
};

}  // namespace

WorldResult run_chaos_world(uint64_t seed, Telling telling) {
  return ChaosWorld(seed, telling).run();
}

}  // namespace heddle
