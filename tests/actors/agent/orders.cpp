#include "tests/actors/agent/orders.h"

#include "actors/runtime/wire_values.h"

namespace heddle {
namespace {

capnp::Data::Reader data_of(const std::string& text) {
  return kj::arrayPtr(text.data(), text.size()).asBytes();
}

void fill_data_list(const std::vector<std::string>& texts, capnp::List<capnp::Data>::Builder out) {
  for (unsigned i = 0; i < texts.size(); ++i) out.set(i, data_of(texts[i]));
}

template <class Reader>
void take_news(Reader message, Heard& heard) {
  for (const auto status : message.getContainers()) {
    const Message record =
        Message::make<wire::ContainerRecord>([&](auto out) { out.setStatus(status); });
    heard.status[status.getAssignment().getContainer()] =
        from_wire(record.as<wire::ContainerRecord>());
  }
  for (const auto usage : message.getContainerUsage()) {
    heard.usage[usage.getContainer()] = {usage.getMemoryMb(), usage.getMilliVcores()};
  }
  heard.node_usage = {message.getUsage().getMemoryMb(), message.getUsage().getMilliVcores()};
  heard.under_pressure = message.getUsage().getUnderPressure();
}

}  // namespace

Message welcome_order(uint64_t cluster, uint64_t epoch, uint64_t nonce, Duration heartbeat) {
  return Message::make<wire::Welcome>([&](wire::Welcome::Builder welcome) {
    welcome.setClusterId(cluster);
    welcome.setEpoch(epoch);
    welcome.setNonce(nonce);
    welcome.setHeartbeatMicros(heartbeat.count());
    welcome.setOverAllocated(true);
  });
}

Message launch_order(const Task& task) {
  return Message::make<wire::Launch>([&](wire::Launch::Builder launch) {
    launch.setShipsFiles(task.ships_files);
    auto program = launch.initProgram();
    fill_data_list(task.arguments, program.initArguments(task.arguments.size()));
    fill_data_list(task.environment, program.initEnvironment(task.environment.size()));
    program.setFolder(data_of(task.folder));
    auto assignment = launch.initContainers(1)[0];
    assignment.setContainer(task.id);
    assignment.setTaskIndex(task.id);
    to_wire(task.application, assignment.initApplication());
    to_wire(
        NamedResources{
            {"memory-mb", task.memory_mb}, {"vcores", task.vcores}, {"yarn.io/gpu", task.gpus}},
        assignment.initResources(3));
    if (task.opportunistic) assignment.setExecution(wire::ExecutionType::OPPORTUNISTIC);
  });
}

Message stop_order(uint64_t id, int32_t exit_status) {
  return Message::make<wire::Stop>([&](wire::Stop::Builder stop) {
    stop.setContainer(id);
    to_wire(kTestApplication, stop.initApplication());
    stop.setExitStatus(exit_status);
    stop.setDiagnostics("Told to stop.");
  });
}

Message promote_order(uint64_t id) {
  return Message::make<wire::Promote>([&](auto promote) { promote.setContainers({id}); });
}

Message forget_order(uint64_t id) {
  return Message::make<wire::Forget>([&](auto forget) { forget.setContainers({id}); });
}

Message application_ended_order(ApplicationId application) {
  return Message::make<wire::ApplicationEnded>(
      [&](auto ended) { to_wire(application, ended.initApplication()); });
}

Message shipped_files_order(const std::string& archive) {
  return Message::make<wire::Shipment>([&](wire::Shipment::Builder shipped_files) {
    to_wire(kTestApplication, shipped_files.initApplication());
    shipped_files.setArchive(data_of(archive));
  });
}

void Heard::take(const Message& message) {
  if (message.type() == kType<wire::Register>) {
    ++registers;
    status.clear();
    instance = message.as<wire::Register>().getInstance();
    applications.clear();
    for (const auto held : message.as<wire::Register>().getApplications())
      applications.push_back(from_wire(held));
    take_news(message.as<wire::Register>(), *this);
  } else if (message.type() == kType<wire::Report>) {
    if (message.as<wire::Report>().getNonce() == 0) {
      ++welcomes_sought;
      return;
    }
    ++reports;
    for (const auto id : message.as<wire::Report>().getIdleApplications()) {
      asked_after.insert(from_wire(id));
    }
    take_news(message.as<wire::Report>(), *this);
  } else if (message.type() == kType<wire::NeedShipment>) {
    ++shipped_files_sought;
  } else if (message.type() == kType<wire::Logs>) {
    logs = message;
  }
}

}  // namespace heddle
