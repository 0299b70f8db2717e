#include "actors/manager/admin/planned_reload.h"

#include <fmt/core.h>

#include "actors/manager/admin/admin_refresh.h"
#include "actors/manager/admin/plan_report.h"
#include "actors/manager/admin_records.h"
#include "actors/manager/store/store_keys.h"
#include "actors/manager/wire_lists.h"
#include "policies/config/files/folder.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr Duration kLongestHorizon = std::chrono::hours(24 * 7);

}  // namespace

Message PlannedReload::read_files(wire::PlanRequest::Reader request, ConfigurationSource source,
                                  std::shared_ptr<const ClusterSettings> running) {
  running_ = std::move(running);
  horizon_ = Duration(request.getHorizonMicros());
  if (horizon_ < Duration::zero() || horizon_ > kLongestHorizon) {
    throw InputError("a plan can look ahead for at most a week");
  }
  FolderDraft draft;
  source.draft = &draft;
  load_configuration(source);
  draft.surveying = false;
  for (const auto file : request.getFiles()) {
    std::optional<std::string>& content = draft.files[file.getName()];
    if (!file.getAbsent()) content.emplace(file.getContent().begin(), file.getContent().end());
  }
  loaded_ = reload_configuration(source, running_->plan().types);
  for (const std::filesystem::path& path : draft.outside_files_used) {
    warnings_.push_back(fmt::format(
        "{} is outside the manager's folder, so the manager's own file is read, as a reload would.",
        path.string()));
  }
  if (draft.wanted.empty()) return {};
  const std::vector<std::string> wanted(draft.wanted.begin(), draft.wanted.end());
  return Message::make<wire::Reply>([&](wire::Reply::Builder reply) {
    to_wire(wanted, reply.initPlan().initWantedFiles(wanted.size()));
  });
}

void PlannedReload::apply_stored(wire::StoreReply::Reader stored, const ManagerOptions& options) {
  AdminChange change{.configuration = running_->configuration};
  for (const auto entry : stored.getEntries()) {
    const std::string_view key = view(entry.getKey());
    if (!key.starts_with(store_keys::kNodes)) {
      const auto value = entry.getValue().asChars();
      change.records.load({std::string(key), {value.begin(), value.size()}});
      continue;
    }
    const std::string node(store_keys::name_in(store_keys::kNodes, key));
    const Message record = record_in<wire::NodeRecord>(entry);
    declared_sizes_[node] = from_wire(record.as<wire::NodeRecord>().getCapacity());
    const auto in = record.as<wire::NodeRecord>();
    locations_[node] = {from_wire(in.getAddresses()), in.getScriptRack()};
    change.add_node(node, locations_[node].addresses);
  }
  try {
    const auto warnings = Refresh::of_everything().apply(std::move(loaded_), options, change);
    warnings_.insert(warnings_.end(), warnings.begin(), warnings.end());
  } catch (const InputError& error) {
    throw Refresh::refusal_for(error);
  }
  next_ = settings_of(change.configuration, change.records);
  if (const auto& script = next_.configuration->nodes.script();
      script && script != running_->configuration->nodes.script()) {
    warnings_.emplace_back("A plan runs no topology script, so racks may differ from those shown.");
  }
  if (next_.plan().over_allocation.enabled() && !running_->plan().over_allocation.enabled()) {
    warnings_.emplace_back(
        "Containers' use is not known while over-allocation is off, so more may start than is "
        "shown.");
  }
}

std::optional<NodeSpec> PlannedReload::reloaded(NodeSpec node) const {
  const NodeRules& rules = next_.configuration->nodes;
  const auto located = locations_.find(node.name);
  const auto [addresses, script_rack] =
      located == locations_.end() ? NodeLocation{} : located->second;
  const bool drains = drain_in_force(next_, node.name, addresses).has_value();
  if (rules.refusal(node.host, node.name, addresses) && !drains) return std::nullopt;
  if (drain_in_force(*running_, node.name, addresses) && !drains) node.takes_work = true;
  node.rack = rules.rack(node.host, addresses, script_rack);
  const auto declared = declared_sizes_.find(node.name);
  if (declared == declared_sizes_.end()) return node;
  node.capacity =
      next_.plan().types.dense_of_declared(capacity_in_force(next_, node.name, declared->second));
  return node;
}

Message PlannedReload::preview(const SchedulerSnapshot& snapshot) const {
  const ProposedChange change{next_.configuration->plan,
                              [this](const NodeSpec& node) { return reloaded(node); }};
  return plan_report(preview_change(snapshot, change, horizon_), snapshot, next_.plan().types,
                     warnings_);
}

}  // namespace heddle
