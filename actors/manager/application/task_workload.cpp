#include "actors/manager/application/task_workload.h"

#include "actors/manager/application/container_reconciler.h"
#include "actors/manager/wire_lists.h"
#include "policies/lifecycle/task_job.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

std::vector<TaskGroup> read_task_groups(const ApplicationParts& parts) {
  // A settled application's job has been erased, but its tasks are still counted for reports.
  if (parts.record.settled()) return {{.count = parts.record.summary().getTasks()}};
  std::vector<TaskGroup> groups;
  for (unsigned group = 0; group < parts.record.job().getGroups().size(); ++group) {
    groups.push_back(read_task_group(parts, group));
  }
  return groups;
}

class TaskWorkload final : public Workload, private ContainerReconciler::Owner {
 public:
  explicit TaskWorkload(const ApplicationParts& parts) : parts_(parts) {
    for (unsigned group = 0; group < record_.job().getGroups().size(); ++group) {
      recorded_sizes_.push_back(recorded_size_of(parts, group));
    }
    for (ApplicationContainer* entry : containers_.in_order()) {
      job_.restore(entry->index, entry->node->address.name());
      if (entry->finished) container_finished(*entry);
    }
    record_.ended() ? reconciler_.stop_all() : reconciler_.resend();
  }

  void receive(const Address& from, const Message& message) override {
    if (message.type() == kType<wire::NeedShipment>) return send_files_to(from);
    reconciler_.receive(from, message);
  }

  void take_answer(wire::ApplicationAnswer::Reader answer, Speaker::Heard heard) override {
    if (heard.answered) job_.changes_acknowledged();
    if (heard.news) reconciler_.take_answer(answer);
  }

  void fail_attempt(uint32_t /*attempt*/, const std::string& /*why*/) override {
    throw InputError("a job of `heddle run` has no attempts; kill it instead");
  }

  void advance() override {
    if (record_.ended()) return;
    if (const auto next = job_.open_groups(context_.now())) parts_.alarm.set_for(*next);
    if (const auto next = job_.review_nodes(context_.now())) parts_.alarm.set_for(*next);
  }

  void committed(const std::vector<ContainerId>& containers) override {
    if (record_.end_is_committed()) reconciler_.stop_all();
    reconciler_.committed(containers);
  }

  bool has_update() const override { return job_.has_changes(); }

  void write_update(wire::ApplicationUpdate::Builder out, bool snapshot) override {
    if (snapshot) out.setBlacklist(record_.job().getExcludedHosts());
    write_asks(job_.take_changes(snapshot, context_.now()), out);
  }

  bool idle() const override { return reconciler_.idle(); }
  Resources pending() const override { return job_.pending(); }

  float progress() const override {
    const TaskTable& tasks = job_.tasks();
    return static_cast<float>(tasks.succeeded() + tasks.failed()) /
           static_cast<float>(tasks.size());
  }

  void write_report(wire::ApplicationReport::Builder out) const override {
    const TaskTable& tasks = job_.tasks();
    const uint32_t others = tasks.succeeded() + tasks.failed() + out.getTasksRunning();
    out.setTasksSucceeded(tasks.succeeded());
    out.setTasksFailed(tasks.failed());
    out.setTasksWaiting(record_.ended() ? 0 : tasks.size() - others);
  }

 private:
  bool take_grant(wire::Grant::Reader grant) override {
    const AskId ask{grant.getAsk()};
    const auto task =
        job_.take_grant(ask, parts_.nodes[grant.getNode()].address.name(), context_.now());
    if (!task) return false;
    ApplicationContainer entry =
        granted_container(record_.id(), grant, parts_.nodes, job_.group_of(ask).spec);
    entry.index = *task;
    if (const auto& size = recorded_sizes_.at(TaskTable::group_of(ask)))
      entry.edit_notes().recorded_size = size;
    containers_.add(std::move(entry));
    return true;
  }

  void container_finished(ApplicationContainer& entry) override {
    job_.take_exit({.task = entry.index,
                    .node = entry.node->address.name(),
                    .status = entry.exit_status,
                    .diagnostics = entry.notes().diagnostics,
                    .started = entry.has_started(),
                    .when = entry.finished_at});
  }

  Message launch_of(const std::vector<ContainerId>& containers) const override {
    return Message::make<wire::Launch>([&](wire::Launch::Builder out) {
      out.setUser(record_.summary().getUser());
      out.setProgram(record_.job().getProgram());
      out.setShipsFiles(record_.job().getShipment().size() != 0);
      fill_list(out.initContainers(containers.size()), containers, [&](ContainerId id, auto each) {
        write_launch_assignment(containers_.at(id), containers_.types(), each);
      });
    });
  }

  void send_files_to(const Address& node) {
    if (record_.ended() || !containers_.has_any_on(node)) return;
    context_.send(node, Message::make<wire::Shipment>([this](wire::Shipment::Builder out) {
                    to_wire(record_.id(), out.initApplication());
                    out.setArchive(record_.job().getShipment());
                  }));
  }

  const ApplicationParts& parts_;
  Context& context_ = parts_.context;
  ApplicationRecord& record_ = parts_.record;
  ApplicationContainerTable& containers_ = parts_.containers;
  ContainerReconciler reconciler_{parts_, *this};
  TaskJob job_{record_.lifecycle(), read_task_groups(parts_), record_.fields().getRetries()};
  std::vector<std::shared_ptr<const NamedResources>> recorded_sizes_;  // By group.
};

}  // namespace

std::unique_ptr<Workload> task_workload(const ApplicationParts& parts) {
  return std::make_unique<TaskWorkload>(parts);
}

}  // namespace heddle
