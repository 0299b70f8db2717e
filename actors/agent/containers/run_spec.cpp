#include "actors/agent/containers/run_spec.h"

#include <fmt/format.h>

namespace heddle {
namespace {

std::string text_without_nul(capnp::Data::Reader bytes) {
  std::string text(bytes.begin(), bytes.end());
  if (text.find('\0') != std::string::npos) {
    throw std::runtime_error("its command, folder or environment holds a NUL byte");
  }
  return text;
}

}  // namespace

RunSpec supervision_of(const ContainerRecord& record, const Sandbox& sandbox,
                       const MachineSettings& settings) {
  return {.log_folder = sandbox.logs,
          .log_limit_bytes = settings.log_limit_bytes,
          .kill_delay_ms =
              std::chrono::duration_cast<std::chrono::milliseconds>(settings.kill_delay).count(),
          .first_oom_victim = record.opportunistic(),
          .account = sandbox.account.ids};
}

Variables identity_of(const ContainerRecord& record, const MachineSettings& settings) {
  Variables variables{{"HEDDLE_APPLICATION_ID", to_string(record.application)},
                      {"HEDDLE_NODE", settings.node},
                      {"CONTAINER_ID", record.name()}};
  if (settings.has_gpus) {
    variables.emplace_back("CUDA_VISIBLE_DEVICES", fmt::to_string(fmt::join(record.gpus, ",")));
  }
  return variables;
}

RunSpec make_run_spec(const ContainerRecord& record, wire::Launch::Reader launch,
                      const Sandbox& sandbox, const MachineSettings& settings) {
  const auto program = launch.getProgram();
  if (program.getArguments().size() == 0) throw std::runtime_error("it has no command");
  RunSpec spec = supervision_of(record, sandbox, settings);
  spec.folder = text_without_nul(program.getFolder());
  spec.follower = program.getFollower();
  for (const auto argument : program.getArguments()) {
    spec.arguments.push_back(text_without_nul(argument));
  }
  for (const auto variable : program.getEnvironment()) {
    spec.environment.push_back(text_without_nul(variable));
  }

  const std::string scratch = sandbox.scratch;
  if (launch.getShipsFiles() || spec.folder.empty()) {
    spec.folder = launch.getShipsFiles() ? sandbox.shipped_files.string() : scratch;
    set_variable(spec, "PWD=" + spec.folder);
  }
  set_variable(spec, "TMPDIR=" + scratch);
  set_variable(spec, "HEDDLE_SCRATCH_DIR=" + scratch);
  set_variable(spec, fmt::format("HEDDLE_TASK_INDEX={}", record.task_index));
  for (const auto& [name, value] : identity_of(record, settings))
    set_variable(spec, name + "=" + value);
  return spec;
}

}  // namespace heddle
