#include "actors/manager/trace_recorder.h"

#include "actors/manager/calls.h"
#include "actors/manager/wire_lists.h"
#include "messages/internal/whatif.capnp.h"
#include "policies/lifecycle/run_history.h"

namespace heddle {
namespace {

constexpr size_t kMostTracedRuns = 100'000;
constexpr size_t kMostTraceReportBytes = size_t{20} << 20;  // It must fit in a frame.
// A retry can be asked for this long before the recorded end of the run that it replaces, as the
// application may hear of that end before the scheduler does.
constexpr Duration kRetryLead = std::chrono::seconds(1);

// A run, and when its work was first asked for.
using ReportedRun = std::pair<Time, const TracedRun*>;

class TraceRecorder final : public Actor {
 public:
  TraceRecorder(Context& context, LiveSettings settings)
      : context_(context), settings_(std::move(settings)) {}

  void start() override { acknowledge(0); }

  void receive(const Address&, const Message& message) override {
    if (message.type() == kType<wire::RunJournal>) {
      const auto journal = message.as<wire::RunJournal>();
      if (journal.getSequence() > sequence_) take_journal(journal);
      acknowledge(journal.getSequence());
    } else if (message.type() == kType<wire::RunEvicted>) {
      history_.cut_short({message.as<wire::RunEvicted>().getContainer()});
    } else if (message.type() == kType<wire::Call>) {
      const auto call = message.as<wire::Call>();
      const Message refusal = refuse_unless_administrator(*settings_.get(), call);
      context_.send(client_at(call.getReplyTo()), refusal ? refusal : report());
    }
  }

 private:
  void acknowledge(uint64_t sequence) {
    context_.send(kScheduler, Message::make<wire::JournalTaken>([&](auto taken) {
                    taken.setSequence(sequence);
                    taken.setRecorder(context_.incarnation());
                  }));
  }

  void take_journal(wire::RunJournal::Reader journal) {
    sequence_ = journal.getSequence();
    // The ends of the runs so far may have been in the dropped entries.
    if (journal.getAfterGap()) history_ = {kMostTracedRuns, context_.now()};
    std::vector<uint32_t> kinds;
    for (const auto kind : journal.getKinds()) {
      kinds.push_back(history_.add_kind({from_wire(kind.getId()), kind.getUser(), kind.getQueue(),
                                         from_wire(kind.getSize()), kind.getLabel()}));
    }
    for (const auto run : journal.getBegun()) {
      history_.begin({.id = {run.getContainer()},
                      .asked = time_from_micros(run.getAskedAt()),
                      .granted = time_from_micros(run.getGrantedAt()),
                      .kind = kinds.at(run.getKind())});
    }
    for (const auto use : journal.getUsed()) {
      history_.use({use.getContainer()}, use.getMemoryMb(), use.getMilliVcores());
    }
    for (const uint64_t container : journal.getCutShort()) history_.cut_short({container});
    for (const auto end : journal.getEnded()) history_.prefetch({end.getContainer()});
    for (const auto end : journal.getEnded()) {
      history_.end({end.getContainer()}, time_from_micros(end.getAt()));
    }
    history_.trim();
  }

  Message report() {
    const std::vector<const TracedRun*> all = history_.newest_first();
    for (size_t most = kMostTracedRuns;; most /= 2) {
      std::vector<const TracedRun*> runs = all;
      const Time since = runs.size() > most ? std::min(runs[most]->ended, context_.now())
                                            : history_.complete_since();
      runs.resize(std::min(runs.size(), most));
      Message reply = Message::make<wire::Reply>([&](wire::Reply::Builder out) {
        write_runs(without_lost_work(std::move(runs)), out.initTrace());
        out.getTrace().setCompleteSince(to_micros(since));
      });
      if (reply.bytes().size() <= kMostTraceReportBytes) return reply;
    }
  }

  // Leaves out runs that were preempted, evicted or lost, since a replay makes its own preemptions.
  // The retry of such a run (the application's next of that size) inherits its ask time.
  std::vector<ReportedRun> without_lost_work(std::vector<const TracedRun*> runs) const {
    using Kind = std::pair<ApplicationId, decltype(Resources::amounts)>;
    // For each run cut short: the earliest time of its retry's ask, and its own original ask time.
    std::map<Kind, std::multimap<Time, Time>> retries;
    std::vector<ReportedRun> kept;
    std::ranges::sort(runs, {}, &TracedRun::id);
    for (const TracedRun* run : runs) {
      const TracedKind& kind = history_.kind_of(*run);
      auto& due = retries[{kind.application, kind.size.amounts}];
      Time asked = run->asked;
      if (!due.empty() && due.begin()->first < run->asked) {
        asked = std::min(asked, due.extract(due.begin()).mapped());
      }
      if (history_.was_cut_short(run->id)) {
        due.emplace(std::max(std::min(run->ended, context_.now()) - kRetryLead, run->granted),
                    asked);
      } else {
        kept.emplace_back(asked, run);
      }
    }
    std::ranges::stable_sort(kept, {}, &ReportedRun::first);
    return kept;
  }

  void write_runs(const std::vector<ReportedRun>& runs, wire::TraceReport::Builder out) const {
    std::map<ApplicationId, uint32_t> owner_positions;
    std::map<std::pair<decltype(Resources::amounts), std::string_view>, uint32_t> shape_positions;
    std::vector<const TracedKind*> owners;
    std::vector<const TracedKind*> shapes;
    const Time now = context_.now();
    fill_list(out.initRuns(runs.size()), runs, [&](const ReportedRun& reported, auto entry) {
      const TracedRun& run = *reported.second;
      const TracedKind& kind = history_.kind_of(run);
      const auto owner = owner_positions.emplace(kind.application, owners.size());
      if (owner.second) owners.emplace_back();
      owners[owner.first->second] = &kind;  // The last wins, in case it changed queues.
      const auto shape =
          shape_positions.try_emplace({kind.size.amounts, kind.label}, shapes.size());
      if (shape.second) shapes.push_back(&kind);
      entry.setApplication(owner.first->second);
      entry.setShape(shape.first->second);
      entry.setAskedAt(to_micros(reported.first));
      entry.setHeldMicros(std::max(std::min(run.ended, now) - run.granted, Duration{}).count());
      entry.setRunning(run.ended == Time::max());
      entry.setUsedMemoryMb(run.used_memory_mb);
      entry.setUsedMilliVcores(run.used_milli_vcores);
    });
    fill_list(out.initApplications(owners.size()), owners, [](const TracedKind* owner, auto entry) {
      to_wire(owner->application, entry.initId());
      entry.setUser(owner->user);
      entry.setQueue(owner->queue);
    });
    const auto settings = settings_.get();
    const ResourceTypes& types = settings->plan().types;
    fill_list(out.initShapes(shapes.size()), shapes, [&](const TracedKind* shape, auto entry) {
      to_wire(types.named(shape->size), entry.initResources(types.size()));
      entry.setLabel(shape->label);
    });
  }

  Context& context_;
  LiveSettings settings_;
  uint64_t sequence_ = 0;
  RunHistory history_{kMostTracedRuns, context_.now()};
};

}  // namespace

ActorFactory trace_recorder(LiveSettings settings) {
  return [=](Context& context) { return std::make_unique<TraceRecorder>(context, settings); };
}

void record_eviction(Context& context, ContainerId container) {
  context.send(kTraceRecorder, Message::make<wire::RunEvicted>(
                                   [&](auto evicted) { evicted.setContainer(container.value); }));
}

}  // namespace heddle
