// Tokens, their identifiers, files of credentials, and the launch contexts that carry them. The
// first byte chooses which.

#include "messages/hadoop/tokens.h"

#include <filesystem>

#include "actors/agent/containers/launch_context.h"
#include "messages/hadoop/credentials.h"
#include "messages/hadoop/master_launch.h"
#include "tests/fuzz/key_ring.h"
#include "tests/fuzz/property.h"

namespace heddle::fuzz {
namespace {

namespace pb = hadoop::pb;

void try_credentials(const std::string& bytes) {
  const auto credentials = hadoop::read_credentials(bytes);
  if (!credentials) return;
  const std::string written = hadoop::write_credentials(*credentials);
  const auto again = hadoop::read_credentials(written + std::string(3, '\0'));
  require(again && again->tokens_size() == credentials->tokens_size() &&
              again->secrets_size() == credentials->secrets_size() &&
              hadoop::write_credentials(*again) == written,
          "credentials that are written out read the same, padded or not");
  require(!hadoop::read_credentials(written.substr(0, written.size() - 1)),
          "credentials that are cut short are damaged");
}

void try_forgery(const std::string& bytes) {
  pb::Token token;
  if (!token.ParseFromString(bytes)) return;
  // Comparisons inside OpenSSL are hidden from the fuzzer, so it cannot learn a password.
  require(!hadoop::verify_container_token(token, key_ring()), "a token without a key is refused");
}

void try_identifier(const std::string& bytes) {
  pb::MasterIdentifier master;
  const bool names_a_key =
      master.ParseFromString(bytes) && (master.key_id() == 6 || master.key_id() == 7);
  require(hadoop::master_password(bytes, key_ring()).has_value() == names_a_key,
          "only an identifier that names a key of the ring has a password");

  if (pb::NodeIdentifier node; node.ParseFromString(bytes)) {
    const pb::Token token =
        hadoop::node_token(node.attempt(), node.node(), node.user(), key_ring().getPrevious());
    require(hadoop::node_password(token.identifier(), key_ring()) == token.password(),
            "a node's token is believed under the previous key");
  }

  pb::ContainerIdentifier container;
  if (!container.ParseFromString(bytes)) return;
  pb::Token token = hadoop::container_token(container, key_ring().getCurrent());
  const auto verified = hadoop::verify_container_token(token, key_ring());
  require(verified && verified->user() == container.user() &&
              verified->resource().memory_mb() == container.resource().memory_mb(),
          "a signed token says what was signed");
  std::string& identifier = *token.mutable_identifier();
  identifier[bytes.size() % identifier.size()] ^= 1;
  require(!hadoop::verify_container_token(token, key_ring()), "an altered token is refused");
}

void try_launch_on_agent(const std::string& bytes) {
  LaunchContext context;
  try {
    context = parse_launch_context(bytes);
  } catch (const std::runtime_error& error) {
    return require(is_plain_text(error.what()), "a refusal is one line of plain text");
  }
  const std::filesystem::path folder = "/container/";
  for (const LocalResource& resource : context.resources) {
    const std::string place = (folder / resource.link).lexically_normal();
    require(place.starts_with(folder.native()) && place != folder.native(),
            "a resource is linked inside the container's folder");
  }
  require(hadoop::read_credentials(context.credentials).has_value(), "its credentials can be read");
}

void try_launch_of_master(const std::string& bytes) {
  pb::LaunchContext launch;
  if (!launch.ParseFromString(bytes) || !hadoop::read_credentials(launch.credentials())) return;
  require(launch.ParseFromString(hadoop::prepare_master_launch(
              bytes, {.attempt = 1, .max_attempts = 2, .key = key_ring().getCurrent()})),
          "a prepared launch can be read");
  int believed = 0;
  const auto credentials = hadoop::read_credentials(launch.credentials()).value();
  for (const pb::Credential& entry : credentials.tokens()) {
    if (entry.token().kind() != "YARN_AM_RM_TOKEN") continue;
    require(
        hadoop::master_password(entry.token().identifier(), key_ring()) == entry.token().password(),
        "a master holds no other master's token");
    ++believed;
  }
  require(believed == 1, "a master holds its own token once");
}

}  // namespace

void try_input(std::string_view bytes) {
  google::protobuf::SetLogHandler(nullptr);
  if (bytes.empty()) return;
  constexpr std::array kParts{try_credentials, try_forgery, try_identifier, try_launch_on_agent,
                              try_launch_of_master};
  kParts[static_cast<uint8_t>(bytes[0]) % kParts.size()](std::string(bytes.substr(1)));
}

}  // namespace heddle::fuzz
