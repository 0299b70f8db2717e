#include "policies/model/container_name.h"

#include <charconv>

#include "policies/model/setting_text.h"

namespace heddle {

std::optional<NamedContainer> parse_container_name(ApplicationId application,
                                                   std::string_view name) {
  const std::vector<std::string> parts = split_list(name, '_');
  if (parts.size() != 6) return std::nullopt;
  // What is no number counts as 0, and the name is then not written back alike.
  const auto number = [](std::string_view text) {
    uint64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  };
  const NamedContainer found{
      {number(parts[1].substr(1)) << ContainerId::kSequenceBits | number(parts[5])},
      static_cast<uint32_t>(number(parts[4]))};
  if (container_name(application, found.id, found.attempt) != name) return std::nullopt;
  return found;
}

}  // namespace heddle
