#pragma once

#include "actors/manager/application/workload.h"

namespace heddle {

// Keeps an ACCEPTED application's diagnostics saying what it waits for, as they are all that
// spark-submit and `yarn application -status` show. It asks the scheduler ever more seldom, unless
// somebody reads them.
class WaitExplainer {
 public:
  WaitExplainer(const ApplicationParts& parts, const Workload& workload)
      : parts_(parts), workload_(workload) {}

  void was_read();
  // Takes a wire::Standing, and returns it with what only the application knows.
  Message take_standing(const Message& standing);
  void advance();
  // The question goes with the application's demand, whose path bounds the scheduler's backlog.
  bool has_question() const { return has_question_; }
  void write_question(wire::Demand::Builder out);

 private:
  // The attempt's number and state.
  using Stage = std::pair<uint32_t, wire::AttemptState>;

  const ApplicationParts parts_;
  const Workload& workload_;
  std::optional<Stage> stage_;  // While the application is ACCEPTED.
  Time last_look_{};
  Time next_look_{};
  Duration pause_{};
  bool has_question_ = false;
};

}  // namespace heddle
