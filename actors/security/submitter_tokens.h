#pragma once

#include <optional>
#include <string>

#include "messages/message.h"

namespace heddle {

class Environment;
class Properties;

// Every address by which Hadoop's client may know a manager, as a token's service. It resolves
// names.
std::string client_token_service(const Properties& site, uint16_t bound_port);

// Gives each submission the token with which its containers act as their submitter, and checks such
// tokens. They are stored with their jobs, and signed with a key that never rolls.
class SubmitterTokens {
 public:
  SubmitterTokens(const Environment& environment, std::string service)
      : environment_(environment), service_(std::move(service)) {}

  // Any other request stays as it is. Null for a moment after an upgrade, until the key is stored.
  Message give_to(const Message& request, const std::string& user) const;

  // For SASL. None if the identifier is of another kind.
  std::optional<std::string> password_for(std::string_view identifier) const;
  // The identifier of a token in Hadoop's text, if this cluster signed it. Else empty.
  std::string proved_by(std::string_view text) const;

 private:
  const Environment& environment_;
  const std::string service_;
};

}  // namespace heddle
