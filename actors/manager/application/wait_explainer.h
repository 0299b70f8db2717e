#pragma once

#include <optional>
#include <string>
#include <utility>

#include "actors/manager/application/workload.h"

namespace heddle {

// Keeps the reason for an ACCEPTED application's wait, for its diagnostics, which are all that
// spark-submit and `yarn application -status` show. It polls the scheduler with backoff, and more
// often while a client is reading.
class WaitExplainer {
 public:
  WaitExplainer(const ApplicationParts& parts, const Workload& workload, bool enabled)
      : parts_(parts), workload_(workload), enabled_(enabled) {}

  const std::string& explanation() const { return explanation_; }
  void was_read();
  // Takes the scheduler's wire::SchedulerQueryAnswer, and returns it with the reasons replaced if
  // the application knows a better one.
  Message take_query_answer(const Message& queried);
  void advance();
  // The question travels in the application's update to the scheduler, which is batched, so that
  // many waiting applications cannot flood the scheduler.
  bool has_question() const { return has_question_; }
  void write_question(wire::ApplicationUpdate::Builder out);

 private:
  // The attempt's number and state.
  using Stage = std::pair<uint32_t, AttemptState>;

  void explain(std::string explanation);

  const ApplicationParts& parts_;
  const Workload& workload_;
  bool enabled_;
  std::string explanation_;
  std::optional<Stage> stage_;  // While the application is ACCEPTED.
  Time last_poll_{};
  Time next_poll_{};
  Duration pause_{};
  bool has_question_ = false;
};

}  // namespace heddle
