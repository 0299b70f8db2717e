#include "actors/agent/simulated_machine.h"

#include "policies/model/exit_status.h"

namespace heddle {

SimulatedMachine::SimulatedMachine(Simulation& simulation, Programs programs, Observer observer)
    : simulation_(simulation),
      programs_(std::move(programs)),
      observer_(std::move(observer)),
      lifecycle_(*this, {.instance = simulation.random() | 1}) {}

void SimulatedMachine::connect(Host& host, std::string_view node) {
  address_ = Address(ActorKind::worker, node);
  lifecycle_.set_agent(Address(ActorKind::agent, node));
  // This port exists only to own the pointer, so that `host_` expires when the host is destroyed.
  const auto owned = std::make_shared<Host*>(&host);
  host_ = owned;
  host.open_port(address_, [owned](const Address&, const Message&) {});
}

void SimulatedMachine::request(Message message) {
  lifecycle_.handle(message);
  flush();
}

void SimulatedMachine::start(ContainerId id, Message launch, Message shipped_files) {
  lifecycle_.start(id, std::move(launch), std::move(shipped_files));
  flush();
}

void SimulatedMachine::reboot() {
  while (!running_.empty()) {
    end_program(running_.begin()->first, {.exit_status = exit_status::kAborted,
                                          .diagnostics = "Lost when its machine restarted."});
  }
  flush();
}

void SimulatedMachine::set_memory_pressure(bool under_pressure, int64_t shortfall_mb) {
  under_pressure_ = under_pressure;
  shortfall_mb_ = shortfall_mb;
}

bool SimulatedMachine::post(const Address& to, Message message) {
  const auto host = host_.lock();
  return host && (*host)->post(address_, to, std::move(message));
}

void SimulatedMachine::start_program(const ContainerRecord& record, Message launch,
                                     Message /*shipped_files*/) {
  const bool is_task = !launch.as<wire::Launch>().hasHadoopContext();
  const SimulatedProgram program =
      is_task ? programs_(record.application, record.task_index)
              : SimulatedProgram{.memory_mb = record.size()[kMemory],
                                 .milli_vcores = 1000 * record.size()[kVcores]};
  if (!is_task) applications_.insert(record.application);
  running_[record.id] = program;
  lifecycle_.started(record.id, now());
  if (observer_) observer_(record);
  if (is_task) end_after(program.duration, record, {.exit_status = program.exit_status});
}

void SimulatedMachine::stop_program(const ContainerRecord& record) {
  end_after(std::chrono::milliseconds(record.stop_request->at_once ? 1 : 10), record,
            {.stopped = true});
}

void SimulatedMachine::measure() {
  post(lifecycle_.agent(),
       Message::make<wire::MachineSample>([&](wire::MachineSample::Builder out) {
         out.setUnderPressure(under_pressure_);
         out.setShortfallMb(shortfall_mb_);
         auto usages = out.initContainers(running_.size());
         for (unsigned i = 0; const auto& [id, program] : running_) {
           auto usage = usages[i++];
           usage.setContainer(id.value);
           usage.setMemoryMb(program.memory_mb);
           usage.setMilliVcores(program.milli_vcores);
         }
       }));
}

// Simulated programs print nothing.
void SimulatedMachine::read_logs(Message request) {
  const auto read = request.as<wire::ReadLogs>();
  post(lifecycle_.agent(), Message::make<wire::Logs>([&](wire::Logs::Builder logs) {
         logs.setCall(read.getCall());
         auto chunks = logs.initChunks(read.getCursors().size());
         for (unsigned i = 0; i < chunks.size(); ++i) chunks[i].setCursor(read.getCursors()[i]);
       }));
}

void SimulatedMachine::after(Duration delay, std::function<void()> event) {
  simulation_.after(delay, [this, alive = std::weak_ptr(lifetime_), event = std::move(event)] {
    if (alive.expired()) return;
    event();
    flush();
  });
}

void SimulatedMachine::end_after(Duration delay, const ContainerRecord& record, ProgramEnd end) {
  after(delay, [this, id = record.id, application = record.application, end = std::move(end)] {
    // After a change of store, the id may be another container's.
    if (running_.contains(id) && records().containers.at(id).application == application) {
      end_program(id, end);
    }
  });
}

void SimulatedMachine::end_program(ContainerId id, ProgramEnd end) {
  running_.erase(id);
  end.at = now();
  lifecycle_.ended(id, end);
  if (observer_) observer_(records().containers.at(id));
}

void SimulatedMachine::flush() {
  lifecycle_.flush();
  if (repeat_is_scheduled_ || !lifecycle_.has_repeats() || host_.expired()) return;
  repeat_is_scheduled_ = true;
  after(ContainerLifecycle::kRepeatInterval, [this] {
    repeat_is_scheduled_ = false;
    lifecycle_.repeat();
  });
}

}  // namespace heddle
