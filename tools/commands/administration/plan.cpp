#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "actors/runtime/wire_values.h"
#include "policies/config/files/folder.h"
#include "policies/model/setting_text.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/client/client_settings.h"
#include "tools/client/manager_client.h"
#include "tools/client/report_text.h"

namespace heddle {
namespace {

using PlanOutcome = wire::PlanReport::Outcome::Reader;
using PlanValue = wire::PlanReport::Value::Reader;

constexpr Duration kUsualHorizon = std::chrono::hours(1);
constexpr Duration kPlanPatience = std::chrono::minutes(2);
constexpr size_t kMostPlannedBytes = size_t{16} << 20;
constexpr size_t kMostPlanRows = 40;

// The manager names the files that it would read, so that no others leave this machine.
class PlannedFolder {
 public:
  explicit PlannedFolder(const std::string& typed)
      : path_(std::filesystem::absolute(typed).lexically_normal()) {
    if (!is_directory(path_)) {
      throw InputError(fmt::format(
          "'{}' is not a folder; give a copy of the manager's configuration folder, as edited",
          typed));
    }
  }

  void add(const std::string& name) {
    if (files_.size() == Folder::kMostFiles || !files_.try_emplace(name).second) {
      throw InputError(fmt::format("the manager asks for more than {} files", files_.size()));
    }
    const auto within = (path_ / name).lexically_normal().lexically_relative(path_);
    if (within.empty() || *within.begin() == "..") {
      return print_notice(fmt::format(
          "warning: {} counts as absent, as it is outside the new folder and the manager's present "
          "files do not name it; to preview it, put it in the folder",
          name));
    }
    if (!folder_.has(name)) return;
    try {
      bytes_ += files_[name].emplace(folder_.bytes(name)).size();
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", (path_ / name).string(), error.what()));
    }
    if (bytes_ > kMostPlannedBytes) {
      throw InputError(fmt::format("a plan takes up to {} MiB of files", kMostPlannedBytes >> 20));
    }
  }

  void write(wire::PlanRequest::Builder out) const {
    auto list = out.initFiles(files_.size());
    unsigned position = 0;
    for (const auto& [name, content] : files_) {
      auto file = list[position++];
      file.setName(name);
      file.setAbsent(!content);
      if (content) file.setContent(kj::arrayPtr(content->data(), content->size()).asBytes());
    }
  }

 private:
  const std::filesystem::path path_;
  const std::map<std::string, std::string> no_stand_ins_;
  Folder folder_{path_, no_stand_ins_};
  std::map<std::string, std::optional<std::string>> files_;
  size_t bytes_ = 0;
};

Message ask_for_plan(const Arguments& arguments, Duration horizon) {
  PlannedFolder folder(*arguments.text("NEW_DIR"));
  ManagerClient client(client_settings(arguments).manager);
  const uint64_t token = std::random_device()();
  const auto fill = [&](wire::Request::Builder request) {
    auto plan = request.initPlan();
    plan.setToken(token);
    plan.setHorizonMicros(horizon.count());
    folder.write(plan);
  };
  // The first round is quick, so a manager that is not there is reported at once.
  for (Duration patience{};; patience = kPlanPatience) {
    Message reply = client.call(fill, patience);
    const auto wanted = from_wire(reply.as<wire::Reply>().getPlan().getWantedFiles());
    if (wanted.empty()) return reply;
    for (const std::string& name : wanted) folder.add(name);
  }
}

Json plan_value_json(PlanValue value) {
  if (value.isAmounts()) return amounts_json(value.getAmounts());
  if (value.isInteger()) return value.getInteger();
  if (value.isNumber()) return value.getNumber();
  if (value.isText()) return view(value.getText());
  return value.isFlag() ? Json(value.getFlag()) : Json();
}

std::string plan_value_text(PlanValue value) {
  if (value.isAmounts()) {
    const std::string text = amounts_text(value.getAmounts());
    return text == "-" ? "0" : text;
  }
  if (value.isNumber()) return fmt::format("{}", value.getNumber());
  if (value.isText()) {
    const std::string_view text = view(value.getText());
    return text.empty() || trimmed(text) != text ? in_quotes(text) : std::string(text);
  }
  return value.isNone() ? "-" : plan_value_json(value).dump();
}

std::string victim_name(wire::PlanReport::Victim::Reader victim) {
  return container_name(from_wire(victim.getApplication()), {victim.getContainer()},
                        std::max(victim.getAttempt(), 1U));
}

template <class Foreseen>
Json foreseen_json(Foreseen foreseen) {
  return {{"app", to_string(from_wire(foreseen.getApplication()))},
          {"user", view(foreseen.getUser())},
          {"queue", view(foreseen.getQueue())},
          {"resources", amounts_json(foreseen.getResources())},
          {"after_s", std::floor(static_cast<double>(foreseen.getAfterMicros()) / 1000) / 1000}};
}

Json outcome_json(PlanOutcome outcome) {
  Json starts = Json::array();
  for (const auto start : outcome.getStarts()) {
    starts.emplace_back(foreseen_json(start))
        .update({{"containers", start.getContainers()},
                 {"opportunistic_containers", start.getOpportunisticContainers()},
                 {"holds_nothing", start.getHoldsNothing()}});
  }
  Json victims = Json::array();
  for (const auto victim : outcome.getVictims()) {
    Json& entry = victims.emplace_back(Json{{"container", victim_name(victim)}});
    entry.update(foreseen_json(victim));
    entry.update(
        {{"node", view(victim.getNode())},
         {"master", victim.getMaster()},
         {"reason", view(victim.getReason())},
         {"explanation", view(victim.getExplanation())},
         {"beneficiary",
          victim.hasBeneficiary() ? Json(to_string(from_wire(victim.getBeneficiary()))) : Json()}});
  }
  return {{"starts", std::move(starts)},
          {"preemptions", std::move(victims)},
          {"total_starts", outcome.getTotalStarts()},
          {"total_preemptions", outcome.getTotalVictims()}};
}

template <class Change>
Json plan_change_json(Json subject, Change change) {
  subject.update({{"field", view(change.getField())},
                  {"from", plan_value_json(change.getFrom())},
                  {"to", plan_value_json(change.getTo())}});
  return subject;
}

Json plan_json(wire::PlanReport::Reader plan) {
  Json result{{"changes", Json::array()}, {"node_changes", Json::array()}};
  for (const auto change : plan.getChanges()) {
    result["changes"].push_back(plan_change_json(
        {{"queue", view(change.getQueue())}, {"label", view(change.getLabel())}}, change));
  }
  for (const auto change : plan.getNodeChanges()) {
    result["node_changes"].push_back(plan_change_json({{"node", view(change.getNode())}}, change));
  }
  result.update(outcome_json(plan.getCaused()));
  result["anyway"] = outcome_json(plan.getAnyway());
  result["averted"] = outcome_json(plan.getAverted());
  result["horizon_s"] = to_seconds(Duration(plan.getHorizonMicros()));
  result["warnings"] = from_wire(plan.getWarnings());
  return result;
}

std::string plan_changes_text(wire::PlanReport::Reader plan) {
  Table queues({"QUEUE", "FIELD", "FROM", "TO"});
  for (const auto change : plan.getChanges()) {
    const std::string_view label = view(change.getLabel());
    queues.add({change.getQueue(),
                label.empty() ? std::string(change.getField())
                              : fmt::format("{} (label {})", view(change.getField()), label),
                plan_value_text(change.getFrom()), plan_value_text(change.getTo())});
  }
  Table nodes({"NODE", "FIELD", "FROM", "TO"});
  for (const auto change : plan.getNodeChanges()) {
    nodes.add({change.getNode(), change.getField(), plan_value_text(change.getFrom()),
               plan_value_text(change.getTo())});
  }
  return (plan.getChanges().size() > 0 ? queues.to_string() : "No guarantee or limit moves.\n") +
         (plan.getNodeChanges().size() > 0 ? '\n' + nodes.to_string() : "");
}

std::string soon_text(int64_t micros) {
  return micros < 1'000'000 ? "at once" : "in " + span_text(Duration(micros));
}

std::string plan_section(const std::string& title, const Table& table, int64_t total) {
  const int64_t unlisted = total - static_cast<int64_t>(kMostPlanRows);
  return fmt::format("\n{}:\n{}{}", title, table.to_string(),
                     unlisted > 0 ? fmt::format("and {} more; see --json\n", unlisted) : "");
}

std::string starts_text(PlanOutcome outcome, std::string_view when) {
  const auto starts = outcome.getStarts();
  if (starts.size() == 0) return "";
  Table table({"APP", "USER", "QUEUE", "NOW", "GETS", "RESOURCES", "FIRST"});
  for (unsigned row = 0; row < starts.size() && row < kMostPlanRows; ++row) {
    const auto start = starts[row];
    const int64_t lent = start.getOpportunisticContainers();
    table.add({to_string(from_wire(start.getApplication())), start.getUser(), start.getQueue(),
               start.getHoldsNothing() ? "waiting" : "running",
               fmt::format("{}{}", start.getContainers(),
                           lent > 0 ? fmt::format(" ({} opportunistic)", lent) : ""),
               amounts_text(start.getResources()), soon_text(start.getAfterMicros())});
  }
  return plan_section(fmt::format("Containers that start {}", when), table,
                      outcome.getTotalStarts());
}

std::string victims_text(PlanOutcome outcome, std::string_view when) {
  const auto victims = outcome.getVictims();
  if (victims.size() == 0) return "";
  Table table({"CONTAINER", "USER", "QUEUE", "SIZE", "WHEN", "REASON", "FOR"});
  for (unsigned row = 0; row < victims.size() && row < kMostPlanRows; ++row) {
    const auto victim = victims[row];
    table.add({victim_name(victim) + (victim.getMaster() ? " (master)" : ""), victim.getUser(),
               victim.getQueue(), amounts_text(victim.getResources()),
               soon_text(victim.getAfterMicros()), victim.getReason(),
               victim.hasBeneficiary() ? to_string(from_wire(victim.getBeneficiary())) : "-"});
  }
  return plan_section(fmt::format("Containers preempted {}", when), table,
                      outcome.getTotalVictims()) +
         fmt::format("The first: {}\n", printable(view(victims[0].getExplanation())));
}

std::string plan_text(wire::PlanReport::Reader plan) {
  const auto outcome_text = [](PlanOutcome outcome, std::string_view when) {
    return starts_text(outcome, when) + victims_text(outcome, when);
  };
  const std::string caused = outcome_text(plan.getCaused(), "because of the change");
  return fmt::format(
      "{}{}{}{}\nThis looks {} ahead, as if nothing finished and nothing new were asked for. "
      "Nothing was changed.\n",
      plan_changes_text(plan),
      caused.empty() ? "\nThe change starts and preempts nothing.\n" : caused,
      outcome_text(plan.getAverted(), "only without the change"),
      outcome_text(plan.getAnyway(), "with the change or without"),
      span_text(Duration(plan.getHorizonMicros())));
}

int show_plan(const Arguments& arguments) {
  const Duration horizon = arguments.seconds("--within").value_or(kUsualHorizon);
  const Message reply = ask_for_plan(arguments, horizon);
  const auto plan = reply.as<wire::Reply>().getPlan();
  if (arguments.json()) {
    print_json(plan_json(plan));
    return kExitDone;
  }
  for (const std::string& warning : from_wire(plan.getWarnings())) {
    print_notice("warning: " + warning);
  }
  print(plan_text(plan));
  return kExitDone;
}

const Registration kPlan(
    {.name = "plan",
     .summary = "Show what reloading another configuration would do, and change nothing",
     .options = {{"NEW_DIR", "", "The manager's configuration folder as it would be", true},
                 {"--within", "SECONDS", "How far to look ahead (default 3600)"}},
     .prints_data = true,
     .run = show_plan});

}  // namespace
}  // namespace heddle
