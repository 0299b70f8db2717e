#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/hadoop/identifiers.pb.h"
#include "messages/link/keys.capnp.h"

// The token with which a container acts as its application's submitter. Hadoop's clients take it
// for a ResourceManager's delegation token, and use it for any address that its service holds.
namespace heddle::hadoop {

// Hadoop 3.3 and later load the tokens that it lists, in text and between commas.
inline constexpr const char* kTokenVariable = "HADOOP_TOKEN";

std::string submitter_identifier(const pb::ApplicationId& application, std::string_view user);
// None for another kind of token.
std::optional<pb::SubmitterIdentifier> read_submitter(std::string_view identifier);
pb::Token submitter_token(std::string identifier, std::string password, std::string service);

// These put it in place of any earlier one, which a job that a container submits would inherit.
// A launch context that cannot be read stays as it is.
std::string context_with(const pb::Token& token, std::string_view launch_context);
std::string token_list_with(const pb::Token& token, std::string_view list);
// For a container whose master may have passed one on already.
std::string context_with_unless_held(const pb::Token& token, std::string_view launch_context);

// The one that this process was given, in its environment or its file of tokens.
std::optional<pb::Token> own_submitter_token();

}  // namespace heddle::hadoop
