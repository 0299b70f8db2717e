#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policies/config/site/ha_settings.h"
#include "policies/model/input_error.h"

namespace heddle::zookeeper {

// No server answered. A write may or may not have been made, and the session may yet go on.
class OutOfReach : public InputError {
 public:
  using InputError::InputError;
};

struct Znode {
  std::string data;
  int32_t version = 0;
  int64_t created = 0;  // The transaction that made it.
  int64_t owner = 0;    // An ephemeral one's session.
};

struct Write {
  enum class Kind { create, create_ephemeral, set, erase, check };
  static constexpr int32_t kAnyVersion = -1;

  Kind kind;
  std::string path;
  std::string_view data;
  int32_t version = kAnyVersion;
};

enum class Watch : bool { no, yes };

// One ZooKeeper session. Any thread may call it. Calls block, for about the session's timeout at
// most, and throw OutOfReach, or InputError if ZooKeeper refuses.
class Session {
 public:
  // It connects in the background. Throws InputError without a good secret, and OutOfReach if
  // no server's name resolves.
  explicit Session(const ZooKeeperSettings& settings);
  // Closes the session, which deletes its ephemeral znodes at once if a server can be reached.
  ~Session();

  const ZooKeeperSettings& settings() const;
  // The session timeout that the servers granted, which may differ from the one asked for.
  Duration timeout() const;
  int64_t id() const;
  bool connected() const;
  // Whether the session is over for good: expired, unreachable for its timeout, or given up.
  bool lost() const;
  void give_up();
  // False if the session is lost first.
  bool wait_until_connected() const;
  // Whether a watch has fired, or the connection has come or gone, since the last call.
  bool take_news();

  // Reads the znodes concurrently. A missing one gives nullopt.
  std::vector<std::optional<Znode>> get_all(std::span<const std::string> paths,
                                            Watch watch = Watch::no);
  std::optional<Znode> get(const std::string& path, Watch watch = Watch::no);
  // Empty if the znode does not exist.
  std::vector<std::string> children(const std::string& path, Watch watch = Watch::no);

  // One atomic transaction. Returns nullopt on success, or the index of the write that failed
  // because its znode existed, was missing, or had another version.
  std::optional<size_t> write(std::span<const Write> writes);
  // Creates the znode, and any parents, if they are missing.
  void ensure(const std::string& path);
  bool exists(const std::string& path);

  // Restricts the znode to holders of this session's secret, like those that the session creates.
  void protect(const std::string& path);
  // "SCHEME:ID:BITS" for each entry. Empty if the znode is missing, or this session may not read
  // it.
  std::vector<std::string> acl_of(const std::string& path);
  // Whether the znode's ACL gives every permission to world:anyone.
  bool is_open_to_all(const std::string& path);

 private:
  struct Client;
  std::unique_ptr<Client> client_;
};

}  // namespace heddle::zookeeper
