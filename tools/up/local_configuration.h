#pragma once

#include "policies/config/configuration.h"

namespace heddle {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

// A configuration as a local cluster uses it: the user's files, with the edits that make them safe
// there. Files that need no edit are copied as they are.
class LocalConfiguration {
 public:
  // `is_own_copy` means that this class wrote the folder earlier, so whatever the user has changed
  // in it is kept.
  LocalConfiguration(const ConfigurationSource& source, bool is_own_copy);

  void set(const KeyValues& settings);
  // Declares the types, and makes this each node's size.
  void set_node_resources(const NamedResources& resources);

  // The result of the edits. Throws InputError with every error in it.
  Configuration check() const;
  // Puts it in `folder`, keeping what was there as FOLDER.previous. Throws InputError.
  void write_to(const std::filesystem::path& folder) const;

 private:
  struct File {
    Properties properties;  // Includes are expanded, and variables are not.
    bool edited = false;
  };

  void remove_keys(bool (*matches)(std::string_view key));
  void bring_allocation_file_in();
  ConfigurationSource edited_source() const;

  const std::filesystem::path source_folder_;
  std::map<std::string, File> files_;
  KeyValues edits_;                                // In order. An empty value removes its key.
  std::map<std::string, std::string> brought_in_;  // Contents, by their names in the copy.
};

}  // namespace heddle
