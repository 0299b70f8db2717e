#pragma once

#include <kj/io.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "actors/net/sockets/endpoint.h"

namespace heddle {

// A local cluster's folder and addresses. While this object lives, the folder is locked against
// another `heddle up`, and the ports are reserved, so that a restarted daemon finds them free.
class Layout {
 public:
  using Path = std::filesystem::path;

  static constexpr int64_t kDefaultNodes = 3;
  static constexpr int64_t kMostNodes = 250;

  static bool is_resumable(const Path& folder);

  // Creates the folder, or resumes it with the same node names and, if they are free, ports.
  // Throws InputError.
  Layout(const Path& folder, std::optional<int64_t> nodes);

  const Path& folder() const { return folder_; }
  Path conf() const { return folder_ / "conf"; }
  Path cluster_file() const { return folder_ / "cluster.json"; }
  Path manager_folder() const { return folder_ / "manager"; }
  Path agent_folder(size_t index) const;
  std::vector<Path> all_agent_folders() const;

  const Endpoint& client() const { return client_; }
  const Endpoint& agent_link() const { return agent_link_; }
  const Endpoint& web() const { return web_; }
  // In the order of kHadoopAddresses.
  const std::vector<Endpoint>& hadoop() const { return hadoop_; }
  const std::vector<Endpoint>& nodes() const { return nodes_; }
  const std::vector<Endpoint>& node_webs() const { return node_webs_; }

 private:
  Endpoint reserve(Endpoint preferred);

  Path folder_;
  kj::AutoCloseFd lock_;
  std::vector<kj::AutoCloseFd> reservations_;
  Endpoint client_;
  Endpoint agent_link_;
  Endpoint web_;
  std::vector<Endpoint> hadoop_;
  std::vector<Endpoint> nodes_;
  std::vector<Endpoint> node_webs_;
};

// Replaces the file atomically. Throws InputError.
void replace_file(const std::filesystem::path& path, const std::string& content);

}  // namespace heddle
