#include "actors/manager/trace_recorder.h"

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <set>

#include "actors/manager/calls.h"
#include "actors/manager/container_ids.h"
#include "actors/manager/wire_lists.h"
#include "messages/internal/whatif.capnp.h"

namespace heddle {
namespace {

constexpr size_t kMostTracedRuns = 100'000;
constexpr size_t kMostTraceReportBytes = size_t{20} << 20;  // It must fit in a frame.
// A retry can be asked for this long before the recorded end of the run that it replaces, as the
// application may hear of that end before the scheduler does.
constexpr Duration kRetryLead = std::chrono::seconds(1);

// The fields that an application's runs of one size and label have in common. Runs from the same
// journal batch share one copy, to save memory.
struct TracedKind {
  ApplicationId application;
  std::string user;
  std::string queue;
  Resources size;
  std::string label;
};

struct TracedRun {
  ContainerId id;
  std::shared_ptr<const TracedKind> kind;
  Time asked;
  Time granted;
  Time ended = Time::max();
  int64_t used_memory_mb = -1;
  int64_t used_milli_vcores = -1;
};

// A run, and when its work was first asked for.
using ReportedRun = std::pair<Time, const TracedRun*>;

class TraceRecorder final : public Actor {
 public:
  TraceRecorder(Context& context, LiveSettings settings)
      : context_(context), settings_(std::move(settings)), complete_since_(context.now()) {}

  void receive(const Address& from, const Message& message) override {
    if (message.type() == kType<wire::RunJournal>) {
      const auto journal = message.as<wire::RunJournal>();
      if (journal.getSequence() > sequence_) take_journal(journal);
      context_.send(from, Message::make<wire::JournalTaken>(
                              [&](auto taken) { taken.setSequence(journal.getSequence()); }));
    } else if (message.type() == kType<wire::RunEvicted>) {
      note_cut_short({message.as<wire::RunEvicted>().getContainer()});
    } else if (message.type() == kType<wire::Call>) {
      const auto call = message.as<wire::Call>();
      const Message refusal = refuse_unless_administrator(*settings_.get(), call);
      context_.send(client_at(call.getReplyTo()), refusal ? refusal : report());
    }
  }

 private:
  void take_journal(wire::RunJournal::Reader journal) {
    sequence_ = journal.getSequence();
    if (journal.getAfterGap()) {
      running_.clear();  // The ends of these runs may have been in the dropped entries.
      ended_.clear();
      complete_since_ = context_.now();
    }
    const auto owners = journal.getOwners();
    std::vector<std::shared_ptr<const TracedKind>> last_kinds(owners.size());
    for (const auto run : journal.getBegun()) {
      auto& kind = last_kinds.at(run.getOwner());
      const Resources size = from_wire(run.getSize());
      if (!kind || kind->size != size || kind->label != view(run.getLabel())) {
        const auto owner = owners[run.getOwner()];
        kind = std::make_shared<const TracedKind>(TracedKind{
            from_wire(owner.getId()), owner.getUser(), owner.getQueue(), size, run.getLabel()});
      }
      const ContainerId id{run.getContainer()};
      running_[id] = {id, kind, time_from_micros(run.getAskedAt()),
                      time_from_micros(run.getGrantedAt())};
    }
    for (const auto use : journal.getUsed()) {
      const auto found = running_.find(ContainerId{use.getContainer()});
      if (found == running_.end()) continue;
      TracedRun& run = found->second;
      run.used_memory_mb = std::max(run.used_memory_mb, use.getMemoryMb());
      run.used_milli_vcores = std::max(run.used_milli_vcores, use.getMilliVcores());
    }
    for (const uint64_t container : journal.getCutShort()) note_cut_short({container});
    for (const auto end : journal.getEnded()) {
      note_end({end.getContainer()}, time_from_micros(end.getAt()));
    }
  }

  void note_cut_short(ContainerId container) {
    cut_short_.insert(container);
    if (cut_short_.size() > kMostTracedRuns) cut_short_.erase(cut_short_.begin());
  }

  void note_end(ContainerId container, Time when) {
    auto run = running_.extract(container);
    if (!run) return;
    ended_.push_back(std::move(run.mapped()));
    ended_.back().ended = when;
    if (ended_.size() <= kMostTracedRuns) return;
    complete_since_ = ended_.front().ended;
    cut_short_.erase(ended_.front().id);
    ended_.pop_front();
  }

  Message report() const {
    const std::vector<ContainerId> live = ids_in_order(running_);
    for (size_t most = kMostTracedRuns;; most /= 2) {
      std::vector<const TracedRun*> runs;
      for (const ContainerId id : std::views::reverse(live)) runs.push_back(&running_.at(id));
      for (const TracedRun& run : std::views::reverse(ended_)) runs.push_back(&run);
      const Time since =
          runs.size() > most ? std::min(runs[most]->ended, context_.now()) : complete_since_;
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
      auto& due = retries[{run->kind->application, run->kind->size.amounts}];
      Time asked = run->asked;
      if (!due.empty() && due.begin()->first < run->asked) {
        asked = std::min(asked, due.extract(due.begin()).mapped());
      }
      if (cut_short_.contains(run->id)) {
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
      const auto owner = owner_positions.emplace(run.kind->application, owners.size());
      if (owner.second) owners.emplace_back();
      owners[owner.first->second] = run.kind.get();  // The last wins, in case it changed queues.
      const auto shape =
          shape_positions.try_emplace({run.kind->size.amounts, run.kind->label}, shapes.size());
      if (shape.second) shapes.push_back(run.kind.get());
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
  Time complete_since_;
  uint64_t sequence_ = 0;
  absl::flat_hash_map<ContainerId, TracedRun> running_;
  std::deque<TracedRun> ended_;  // The latest last.
  std::set<ContainerId> cut_short_;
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
