#pragma once

#include <filesystem>
#include <optional>

#include "actors/agent/machine_settings.h"
#include "actors/agent/supervisor/run_files.h"

namespace heddle {

// The Unix account under which a container runs, and with whose rights the agent handles its files.
struct Account {
  std::string name;
  std::optional<UserIds> ids;  // None for the agent's own.
  std::string note;            // A sentence on why it is not the submitter's, if that may surprise.
  // The auxiliary services' group, which may read its applications' folders.
  std::optional<gid_t> readers;
};

// The account for a submitter's containers. It may wait for a directory service such as LDAP.
// Throws std::runtime_error, with the cause and the remedy.
Account choose_account(const AccountSettings& settings, const std::string& submitter);

// Takes the bridge's group from the account, since that group reaches every application's folders.
// Throws std::runtime_error if it cannot be done without.
void keep_apart(Account& account, const BridgeAccount& bridge, bool runs_services);

// A sentence for the agent's log.
std::string describe_accounts(const AccountSettings& settings);

// While this lasts, the calling thread, and no other, has that account's rights to files and none
// of root's. It must start no thread or process meanwhile.
class ActingAs {
 public:
  // Throws std::system_error.
  explicit ActingAs(const Account& account);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs() { restore(); }

 private:
  void restore() const;

  std::optional<UserIds> before_;
};

// make_traversable_folders() creates folders that the agent owns, and that users can pass through
// but not list or change; make_folder_for() creates one that the account owns. A user's folder is
// only ever the last part of a path that the agent follows, so no user can redirect it. Both throw
// std::system_error.
void make_traversable_folders(const std::filesystem::path& root,
                              const std::filesystem::path& below);
void make_folder_for(const Account& account, const std::filesystem::path& folder);
// The same as make_folder_for(), but open to the account's `readers`.
void make_application_folder(const Account& account, const std::filesystem::path& folder);

}  // namespace heddle
