#include "actors/agent/configuration/agent_start.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/small_files.h"
#include "actors/runtime/spawn.h"
#include "messages/internal/agent_start.capnp.h"
#include "messages/message.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr int kAgentStartDescriptor = 3;

Message message_of(const AgentStart& start) {
  return Message::make<wire::AgentStart>([&](wire::AgentStart::Builder out) {
    out.setFolder(start.folder.native());
    auto site = out.initSite(start.site.entries().size());
    for (unsigned i = 0; const auto& [key, property] : start.site.entries()) {
      auto entry = site[i++];
      entry.setKey(key);
      entry.setValue(property.value);
      if (property.place.file) entry.setFile(*property.place.file);
      entry.setLine(property.place.line);
    }
    auto warnings = out.initWarnings(start.warnings.size());
    for (unsigned i = 0; i < warnings.size(); ++i) warnings.set(i, start.warnings[i]);
  });
}

AgentStart agent_start_in(wire::AgentStart::Reader in) {
  AgentStart start{.folder = view(in.getFolder())};
  for (const auto entry : in.getSite()) {
    Place place = entry.hasFile() ? Place::of_file(std::string(view(entry.getFile()))) : Place();
    place.line = entry.getLine();
    start.site.entries().emplace(view(entry.getKey()),
                                 Property{std::string(view(entry.getValue())), place});
  }
  for (const auto warning : in.getWarnings()) start.warnings.emplace_back(view(warning));
  return start;
}

}  // namespace

void become_agent(const AgentStart& start) {
  const Message message = message_of(start);
  const kj::AutoCloseFd file = anonymous_file(
      {reinterpret_cast<const char*>(message.bytes().data()), message.bytes().size()},
      "the configuration");
  // The file may have that number already, and dup2() then leaves it to be closed on exec.
  dup2(file.get(), kAgentStartDescriptor);
  fcntl(kAgentStartDescriptor, F_SETFD, 0);

  std::vector<std::string> words = absl::StrSplit(read_small_file("/proc/self/cmdline"), '\0');
  words.pop_back();  // What follows the last word's NUL.

  const auto program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("heddle-agent");
  execv(program.c_str(), pointers_to(words).data());
  throw InputError(fmt::format("cannot run {}: {}; install it beside the heddle program",
                               program.string(), std::strerror(errno)));
}

std::optional<AgentStart> take_agent_start() {
  if (fcntl(kAgentStartDescriptor, F_GET_SEALS) < 0) return std::nullopt;  // No anonymous file.
  const std::string bytes = read_to_end(kAgentStartDescriptor);
  close(kAgentStartDescriptor);
  const Message message =
      Message::from_bytes(kType<wire::AgentStart>,
                          {reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()});
  return agent_start_in(message.as<wire::AgentStart>());
}

}  // namespace heddle
