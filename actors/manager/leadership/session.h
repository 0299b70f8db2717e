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
  // Its ephemeral znodes go at once, if a server can be told.
  ~Session();

  const ZooKeeperSettings& settings() const;
  // As the servers granted it.
  Duration timeout() const;
  int64_t id() const;
  bool connected() const;
  // For good: it has expired, has been out of reach for its timeout, or was given up.
  bool lost() const;
  void give_up();
  // False if it is lost instead.
  bool wait_until_connected() const;
  // Whether a watch has fired, or the connection has come or gone, since the last call.
  bool take_news();

  // None for a znode that does not exist. The reads overlap.
  std::vector<std::optional<Znode>> get_all(std::span<const std::string> paths,
                                            Watch watch = Watch::no);
  std::optional<Znode> get(const std::string& path, Watch watch = Watch::no);
  // Empty for one that does not exist.
  std::vector<std::string> children(const std::string& path, Watch watch = Watch::no);

  // All or none. Returns the position of one whose znode was there, was missing, or had another
  // version, if that is why none was made.
  std::optional<size_t> write(std::span<const Write> writes);
  // With any parents that are missing.
  void ensure(const std::string& path);
  bool exists(const std::string& path);

  // Closes it to all but the holders of this session's secret, as are the znodes that it creates.
  void protect(const std::string& path);
  // "SCHEME:ID:BITS" for each entry. Empty if it is missing, or closed to this session.
  std::vector<std::string> acl_of(const std::string& path);
  // Whether anyone at all has every right to it.
  bool is_open_to_all(const std::string& path);

 private:
  struct Client;
  std::unique_ptr<Client> client_;
};

}  // namespace heddle::zookeeper
