#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/hadoop/launch.pb.h"

// Hadoop's file of tokens and secrets, which is also how a launch context carries them.
namespace heddle::hadoop {

// Reads either version of the format, and ignores trailing bytes, since Spark pads with zeros.
// Empty input gives empty credentials. None if it is damaged.
std::optional<pb::Credentials> read_credentials(std::string_view bytes);
// In the older version, which every release of Hadoop reads.
std::string write_credentials(const pb::Credentials& credentials);

// One token, as Token.encodeToUrlString writes it. None if it is damaged.
std::optional<pb::Token> token_from_text(std::string_view text);
std::string token_text(const pb::Token& token);

}  // namespace heddle::hadoop
