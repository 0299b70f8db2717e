#include "actors/manager/application/attempts.h"

#include "actors/manager/store/store_keys.h"

namespace heddle {
namespace {

// With a failure validity interval there is no bound on attempts, so older ones are cut down.
constexpr size_t kAttemptsInDetail = 100;

wire::AttemptReport::Reader report_in(const Message& record) {
  return record.as<wire::AttemptRecord>().getReport();
}

// Cuts an old attempt's record down to what is needed to count failures and name containers.
Message outline_of(const Message& record) {
  return Message::make<wire::AttemptRecord>([&](wire::AttemptRecord::Builder out) {
    out.setCountsAsFailure(record.as<wire::AttemptRecord>().getCountsAsFailure());
    out.getReport().setNumber(report_in(record).getNumber());
    out.getReport().setFinishedAt(report_in(record).getFinishedAt());
    out.getReport().setMasterContainer(report_in(record).getMasterContainer());
  });
}

}  // namespace

Attempts::Attempts(ApplicationState& state, std::vector<Message> earlier)
    : state_(state), earlier_(std::move(earlier)), stored_(earlier_.size()) {
  std::ranges::sort(earlier_, {}, [](const Message& each) { return report_in(each).getNumber(); });
}

void Attempts::enter(wire::AttemptState phase) {
  edit([phase](wire::AttemptReport::Builder out) { out.setState(phase); });
}

void Attempts::end(wire::AttemptState phase, const std::string& diagnostics, Time now) {
  edit([&](wire::AttemptReport::Builder out) {
    out.setState(phase);
    out.setFinishedAt(to_micros(now));
    out.setDiagnostics(diagnostics);
  });
}

void Attempts::begin_next(bool last_counts_as_failure, Time now) {
  earlier_.push_back(Message::make<wire::AttemptRecord>([&](wire::AttemptRecord::Builder out) {
    out.setReport(current());
    out.setCountsAsFailure(last_counts_as_failure);
  }));
  state_.edit([&, next = number() + 1](wire::ApplicationRecord::Builder out) {
    out.getSummary().setState(wire::ApplicationState::ACCEPTED);
    auto attempt = out.getSummary().initAttempt();
    attempt.setNumber(next);
    attempt.setStartedAt(to_micros(now));
  });
}

uint32_t Attempts::failures_since(Time since) const {
  return std::ranges::count_if(earlier_, [since](const Message& each) {
    return each.as<wire::AttemptRecord>().getCountsAsFailure() &&
           report_in(each).getFinishedAt() >= to_micros(since);
  });
}

std::vector<std::string> Attempts::nodes_of_failures() const {
  std::vector<std::string> nodes;
  for (const Message& each : earlier_ | std::views::reverse) {
    const std::string_view node = view(report_in(each).getMasterNode());
    if (each.as<wire::AttemptRecord>().getCountsAsFailure() && !node.empty() &&
        std::ranges::find(nodes, node) == nodes.end()) {
      nodes.emplace_back(node);
    }
  }
  return nodes;
}

std::vector<uint64_t> Attempts::masters() const {
  std::vector<uint64_t> masters;
  masters.reserve(earlier_.size() + 1);
  for (const Message& each : earlier_) masters.push_back(report_in(each).getMasterContainer());
  masters.push_back(master().value);
  return masters;
}

void Attempts::add_to_commit(StoreWork& work) {
  const std::string prefix = store_keys::key(store_keys::kAttempts, to_string(state_.id()));
  const auto put = [&](size_t position) {
    work.puts.emplace_back(store_keys::key(prefix, std::to_string(position + 1)),
                           earlier_[position]);
  };
  for (; stored_ < earlier_.size(); ++stored_) {
    put(stored_);
    if (stored_ < kAttemptsInDetail) continue;
    Message& old = earlier_[stored_ - kAttemptsInDetail];
    old = outline_of(old);
    put(stored_ - kAttemptsInDetail);
  }
}

void Attempts::write(wire::ApplicationReport::Builder out) const {
  const auto last = state_.committed_summary().getAttempt();
  auto list = out.initAttempts(std::min<size_t>(last.getNumber(), kAttemptsInDetail));
  for (unsigned position = 0; position < list.size(); ++position) {
    const uint32_t number = last.getNumber() - list.size() + position + 1;
    list.setWithCaveats(position,
                        number < last.getNumber() ? report_in(earlier_.at(number - 1)) : last);
    state_.write_preempted(number, list[position].initPreempted());
  }
}

uint32_t attempt_of(ContainerId id, std::span<const uint64_t> masters) {
  for (auto attempt = static_cast<uint32_t>(masters.size()); attempt > 1; --attempt) {
    if (masters[attempt - 1] != 0 && masters[attempt - 1] <= id.value) return attempt;
  }
  return 1;
}

}  // namespace heddle
