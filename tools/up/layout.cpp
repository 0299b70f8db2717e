#include "tools/up/layout.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "actors/net/sockets/hadoop_addresses.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr const char* kLayoutFile = "layout.json";
constexpr const char* kManagerHost = "127.0.0.1";

struct SavedLayout {
  uint16_t client_port = 0;
  uint16_t agent_port = 0;
  uint16_t web_port = 0;
  int64_t nodes = Layout::kDefaultNodes;
  std::vector<uint16_t> node_ports;  // Of every node that there has been.
  std::vector<uint16_t> hadoop_ports;
  std::vector<uint16_t> node_web_ports;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedLayout, client_port, agent_port, web_port, nodes,
                                   node_ports, hadoop_ports, node_web_ports)

SavedLayout read_saved_layout(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return {};
  try {
    auto json = nlohmann::json::parse(std::ifstream(path));
    // An older folder has none of these.
    json.emplace("hadoop_ports", nlohmann::json::array());
    json.emplace("node_web_ports", nlohmann::json::array());
    auto saved = json.get<SavedLayout>();
    saved.nodes = std::clamp<int64_t>(saved.nodes, 1, Layout::kMostNodes);
    return saved;
  } catch (const nlohmann::json::exception&) {
    throw InputError(fmt::format("{} is damaged; give --dir a new folder", path.string()));
  }
}

// Binds without listening, which a server that sets SO_REUSEADDR can share. Port 0 takes any free
// one. Holds -1 on failure.
kj::AutoCloseFd bind_loopback(Endpoint& endpoint) {
  kj::AutoCloseFd bound(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(bound.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
  inet_pton(AF_INET, endpoint.host.c_str(), &address.sin_addr);
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(bound.get(), generic, size) == 0 && getsockname(bound.get(), generic, &size) == 0) {
    endpoint.port = ntohs(address.sin_port);
    return bound;
  }
  if (endpoint.port != 0) return {};
  throw InputError(fmt::format("cannot get a port on {}: {}; is the loopback interface up?",
                               endpoint.host, std::strerror(errno)));
}

kj::AutoCloseFd claim_folder(const std::filesystem::path& folder) {
  // Hadoop's syntax for lists and variables would cut such a path apart in the daemons' settings.
  if (folder.string().find(',') != std::string::npos ||
      folder.string().find("${") != std::string::npos) {
    throw InputError(
        fmt::format("{} holds a comma or '${{'; give --dir another folder", folder.string()));
  }
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  kj::AutoCloseFd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.get() < 0) {
    throw InputError(fmt::format("cannot use {}: {}; give --dir a folder that you can write",
                                 folder.string(), error ? error.message() : std::strerror(errno)));
  }
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    throw InputError(fmt::format(
        "another heddle up is using {}; stop it, or give --dir another folder", folder.string()));
  }
  if (!Layout::is_resumable(folder) && std::filesystem::exists(folder / "conf")) {
    throw InputError(fmt::format(
        "{} was not made by heddle up, which would replace it; give --dir another folder",
        (folder / "conf").string()));
  }
  return lock;
}

}  // namespace

bool Layout::is_resumable(const Path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / kLayoutFile, ignored);
}

Layout::Layout(const Path& folder, std::optional<int64_t> nodes)
    : folder_(std::filesystem::weakly_canonical(std::filesystem::absolute(folder))),
      lock_(claim_folder(folder_)) {
  SavedLayout saved = read_saved_layout(folder_ / kLayoutFile);
  client_ = reserve({kManagerHost, saved.client_port});
  agent_link_ = reserve({kManagerHost, saved.agent_port});
  web_ = reserve({kManagerHost, saved.web_port});
  saved.hadoop_ports.resize(kHadoopAddresses.size());
  for (uint16_t& port : saved.hadoop_ports) {
    port = hadoop_.emplace_back(reserve({kManagerHost, port})).port;
  }
  if (nodes && !saved.node_ports.empty() && *nodes < saved.nodes) {
    throw InputError(
        fmt::format("{} has {} nodes, which its manager would wait for; resume it with at least as "
                    "many, or use a new folder",
                    folder_.string(), saved.nodes));
  }
  saved.nodes = nodes.value_or(saved.nodes);
  saved.node_ports.resize(saved.nodes);
  saved.node_web_ports.resize(saved.nodes);
  for (int64_t index = 0; index < saved.nodes; ++index) {
    Endpoint node{fmt::format("127.0.0.{}", index + 2), saved.node_ports[index]};
    // The port is part of the node's name. If another process has it now, the agent says so.
    reservations_.push_back(bind_loopback(node));
    saved.node_ports[index] = node.port;
    nodes_.push_back(node);
    uint16_t& web_port = saved.node_web_ports[index];
    web_port = node_webs_.emplace_back(reserve({node.host, web_port})).port;
  }
  saved = {client_.port,     agent_link_.port,   web_.port,           saved.nodes,
           saved.node_ports, saved.hadoop_ports, saved.node_web_ports};
  replace_file(folder_ / kLayoutFile, nlohmann::json(saved).dump() + "\n");
}

Endpoint Layout::reserve(Endpoint preferred) {
  if (reservations_.emplace_back(bind_loopback(preferred)).get() >= 0) return preferred;
  return reserve({preferred.host, 0});
}

Layout::Path Layout::agent_folder(size_t index) const {
  return folder_ / fmt::format("agent-{}", index + 1);
}

std::vector<Layout::Path> Layout::all_agent_folders() const {
  std::vector<Path> folders;
  folders.reserve(nodes_.size());
  for (size_t index = 0; index < nodes_.size(); ++index) folders.push_back(agent_folder(index));
  return folders;
}

void replace_file(const std::filesystem::path& path, const std::string& content) {
  const std::filesystem::path draft = path.string() + ".new";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file || rename(draft.c_str(), path.c_str()) != 0) {
    throw InputError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  }
}

}  // namespace heddle
