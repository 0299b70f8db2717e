#pragma once

#include <absl/container/flat_hash_map.h>

#include "actors/runtime/resender.h"
#include "messages/internal/whatif.capnp.h"
#include "policies/model/scheduling.h"
#include "policies/scheduler/scheduler.h"

namespace heddle {

// The scheduler's part in `heddle trace`: it appends container events to a buffer, which is cheap,
// and sends them to the trace recorder in batches. With no recorder it does nothing.
class RunJournal {
 public:
  RunJournal(Context& context, Alarm& alarm);

  void application_entered(ApplicationId id, std::string user, std::string queue);
  void application_finished(ApplicationId id) { owners_.erase(id); }
  void begun(const Container& container, Duration waited);
  void used(ContainerId container, int64_t memory_mb, int64_t milli_vcores);
  // The container was preempted, or lost with its node.
  void cut_short(ContainerId container);
  void ended(ContainerId container, Time when);

  void take(wire::JournalTaken::Reader receipt, const Scheduler& scheduler);
  void tick();

 private:
  struct Owner {
    ApplicationId id;
    std::string user;
    std::string queue;
  };
  // What an application's containers of one size and label have in common.
  struct Kind {
    std::shared_ptr<const Owner> owner;
    std::shared_ptr<const ContainerSpec> spec;
  };
  struct Begun {
    ContainerId container;
    uint32_t kind;
    Time asked;
    Time granted;
  };
  struct Used {
    ContainerId container;
    int64_t memory_mb = 0;
    int64_t milli_vcores = 0;
  };
  struct Batch {
    size_t entries = 0;
    bool after_gap = false;
    Time due{};
    std::vector<Kind> kinds;
    absl::flat_hash_map<std::pair<const Owner*, const ContainerSpec*>, uint32_t> kind_positions;
    std::vector<Begun> begun;
    std::vector<Used> used;
    std::vector<ContainerId> cut_short;
    std::vector<std::pair<ContainerId, Time>> ended;
  };

  // Call before each append. Schedules the batch, or drops it if the recorder is too far behind.
  // False if there is no recorder.
  bool make_room();
  // Tells a rebuilt recorder of the containers that are running.
  void start_over(const Scheduler& scheduler);
  void write(wire::RunJournal::Builder out) const;

  Context& context_;
  Alarm& alarm_;
  const bool recorded_;
  Resender resender_;
  uint64_t sequence_ = 0;
  std::optional<uint32_t> recorder_;  // The latest incarnation that has answered.
  absl::flat_hash_map<ApplicationId, std::shared_ptr<const Owner>> owners_;
  Batch batch_;
};

}  // namespace heddle
