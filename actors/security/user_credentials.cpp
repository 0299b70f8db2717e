#include "actors/security/user_credentials.h"

#include <unistd.h>

#include <cstdlib>

#include "actors/net/sockets/name_service.h"
#include "messages/hadoop/credentials.h"
#include "messages/hadoop/submitter_token.h"

namespace heddle {
namespace {

class SimpleCredentials final : public ClientCredentials {
 public:
  explicit SimpleCredentials(Claim claim) : claim_(std::move(claim)) {}

  Claim claim() const override { return claim_; }

 private:
  const Claim claim_;
};

std::string variable_or_empty(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

CredentialsPtr simple_credentials(Claim claim) {
  return std::make_shared<SimpleCredentials>(std::move(claim));
}

CredentialsPtr user_credentials() {
  const std::string user = variable_or_empty("HADOOP_USER_NAME");
  const std::string proxy_for = variable_or_empty("HADOOP_PROXY_USER");
  const auto token = hadoop::own_submitter_token();
  const auto submitter = token ? hadoop::read_submitter(token->identifier()) : std::nullopt;
  Claim claim{.token = token ? hadoop::token_text(*token) : ""};
  // In a container, call as the token's submitter unless the variables name someone else. A task
  // that a proxy submitted inherits the proxy's variables, which must not make it act as the proxy.
  if (submitter && (proxy_for == submitter->user() || (user + proxy_for).empty())) {
    claim.user = submitter->user();
  } else {
    claim.user = user.empty() ? system_account_name(geteuid()) : user;
    if (!proxy_for.empty()) claim.proxy_for = proxy_for;
  }
  return simple_credentials(std::move(claim));
}

}  // namespace heddle
