#include "actors/net/rpc/token_sasl.h"

#include <fmt/core.h>
#include <kj/encoding.h>
#include <sasl/sasl.h>
#include <sasl/saslplug.h>

#include <array>
#include <mutex>
#include <set>

#include "actors/net/rpc/remote_error.h"

namespace heddle::hadoop {
namespace {

// Cyrus has 1,024 bytes for a name, and the name is the identifier in base64.
constexpr size_t kMostIdentifierBytes = 720;
constexpr const char* kPasswordPlugin = "heddle";

std::string in_base64(std::string_view bytes) {
  return kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes()).cStr();
}

// Cyrus leaks the earlier value of a directive that is repeated, and a name of over 1,024 bytes. A
// peer that has proved nothing could send either for ever. This grammar is narrow, so that Cyrus
// sees the same names in it.
std::string checked_directives(std::string_view text) {
  constexpr std::string_view kWord = "abcdefghijklmnopqrstuvwxyz0123456789-";
  constexpr size_t kMostValueBytes = 1000;
  std::set<std::string_view> names;
  std::string_view rest = text;
  const auto take = [&rest](size_t count) {
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
  };
  bool is_sound = true;
  while (is_sound && !rest.empty()) {
    take(rest.find_first_not_of(' '));
    is_sound = names.insert(take(rest.find_first_not_of(kWord))).second && take(1) == "=";
    const size_t before_value = rest.size();
    if (rest.starts_with('"')) {
      take(rest.find_first_of("\"\\", 1));
      is_sound &= take(1) == "\"";
    } else {
      is_sound &= !take(rest.find_first_not_of(kWord)).empty();
    }
    is_sound &= before_value - rest.size() <= kMostValueBytes;
    is_sound &= rest.empty() || take(1) == ",";
  }
  if (!is_sound) refuse(errors::kSasl, "a step of DIGEST-MD5 is malformed, or repeats a directive");
  return std::string(text);
}

// Cyrus asks a plugin for the password in the middle of a step, on the thread that takes the step.
struct PasswordQuery {
  const TokenPasswords& passwords;
  std::optional<std::string> identifier;  // Once its password is handed over.
  kj::Maybe<kj::Exception> failure;
};
thread_local PasswordQuery* current_query = nullptr;

int supply_password(void* /*plugin*/, sasl_server_params_t* server, unsigned flags,
                    const char* name, unsigned name_size) {
  if ((flags & SASL_AUXPROP_AUTHZID) != 0) return SASL_OK;
  if (current_query == nullptr || current_query->identifier) return SASL_FAIL;
  PasswordQuery& query = *current_query;
  query.failure = kj::runCatchingExceptions([&] {
    const auto decoded = kj::decodeBase64(kj::arrayPtr(name, name_size));
    std::string identifier(decoded.asChars().begin(), decoded.size());
    const auto password = decoded.hadErrors || identifier.size() > kMostIdentifierBytes
                              ? std::nullopt
                              : query.passwords(identifier);
    if (!password) {
      refuse(errors::kInvalidToken,
             "the token is damaged, or its key is not one of this cluster's current keys");
    }
    const std::string text = in_base64(*password);
    server->utils->prop_set(server->propctx, SASL_AUX_PASSWORD, text.c_str(),
                            static_cast<int>(text.size()));
    query.identifier = std::move(identifier);
  });
  return query.identifier ? SASL_OK : SASL_FAIL;
}

int start_password_plugin(const sasl_utils_t* /*utils*/, int /*newest*/, int* version,
                          sasl_auxprop_plug_t** plugin, const char* /*name*/) {
  static sasl_auxprop_plug_t supplier{.auxprop_lookup = supply_password,
                                      .name = const_cast<char*>(kPasswordPlugin)};
  *version = SASL_AUXPROP_PLUG_VERSION;
  *plugin = &supplier;
  return SASL_OK;
}

int give_sasl_option(void* /*context*/, const char* /*plugin*/, const char* option,
                     const char** value, unsigned* size) {
  if (std::string_view(option) != "auxprop_plugin") return SASL_FAIL;
  *value = kPasswordPlugin;
  if (size != nullptr) *size = std::string_view(*value).size();
  return SASL_OK;
}

int load_only_digest(void* /*context*/, const char* file, sasl_verify_type_t type) {
  const bool wanted =
      type == SASL_VRFY_PLUGIN && std::string_view(file).find("digestmd5") != std::string::npos;
  return wanted ? SASL_OK : SASL_CONTINUE;
}

int keep_out_of_syslog(void* /*context*/, int /*level*/, const char* /*message*/) {
  return SASL_OK;
}

template <class Function>
sasl_callback_t sasl_callback(unsigned long id, Function* function) {
  return {id, reinterpret_cast<int (*)()>(reinterpret_cast<void (*)()>(function)), nullptr};
}

void expect_sasl(int result, int expected, sasl_conn_t* connection) {
  if (result == expected) return;
  if (result == SASL_NOMECH) {
    refuse(errors::kSasl, "Cyrus SASL lacks DIGEST-MD5 on this machine; install libsasl2-modules");
  }
  refuse(errors::kSasl, connection != nullptr ? sasl_errdetail(connection)
                                              : sasl_errstring(result, nullptr, nullptr));
}

int start_sasl_library() {
  sasl_set_mutex([]() -> void* { return new std::mutex; },
                 [](void* mutex) { return static_cast<std::mutex*>(mutex)->lock(), SASL_OK; },
                 [](void* mutex) { return static_cast<std::mutex*>(mutex)->unlock(), SASL_OK; },
                 [](void* mutex) { delete static_cast<std::mutex*>(mutex); });
  static const std::array<sasl_callback_t, 4> callbacks{
      sasl_callback(SASL_CB_GETOPT, give_sasl_option),
      sasl_callback(SASL_CB_VERIFYFILE, load_only_digest),
      sasl_callback(SASL_CB_LOG, keep_out_of_syslog), sasl_callback_t{SASL_CB_LIST_END}};
  int result = sasl_server_init(callbacks.data(), nullptr);
  if (result == SASL_OK) result = sasl_auxprop_add_plugin(kPasswordPlugin, start_password_plugin);
  return result == SASL_OK ? sasl_client_init(callbacks.data()) : result;
}

// Not a template: each instance would start the library, and add the plugin, once more.
SaslConnection open_sasl(int (*open)(sasl_conn_t**)) {
  static const int started = start_sasl_library();
  expect_sasl(started, SASL_OK, nullptr);
  sasl_conn_t* opened = nullptr;
  expect_sasl(open(&opened), SASL_OK, nullptr);
  SaslConnection connection(opened);
  const sasl_security_properties_t no_protection{};
  expect_sasl(sasl_setprop(opened, SASL_SEC_PROPS, &no_protection), SASL_OK, opened);
  return connection;
}

}  // namespace

void SaslDisposal::operator()(sasl_conn* connection) const { sasl_dispose(&connection); }

TokenChallenge::TokenChallenge()
    : connection_(open_sasl([](sasl_conn_t** opened) {
        return sasl_server_new("", kSaslServerName, nullptr, nullptr, nullptr, nullptr,
                               SASL_SUCCESS_DATA, opened);
      })) {
  const char* text = nullptr;
  unsigned size = 0;
  expect_sasl(sasl_server_start(connection_.get(), kSaslMechanism, nullptr, 0, &text, &size),
              SASL_CONTINUE, connection_.get());
  text_.assign(text, size);
}

TokenChallenge::Proved TokenChallenge::check(std::string_view response,
                                             const TokenPasswords& passwords) {
  PasswordQuery query{passwords};
  const std::string terminated = checked_directives(response);
  const char* confirmation = nullptr;
  unsigned size = 0;
  current_query = &query;
  const int result = sasl_server_step(connection_.get(), terminated.c_str(), terminated.size(),
                                      &confirmation, &size);
  current_query = nullptr;
  KJ_IF_MAYBE (failure, query.failure) kj::throwFatalException(kj::mv(*failure));
  if (result != SASL_OK || !query.identifier) {
    refuse(errors::kSasl, "the token's password is wrong, or the proof of it is malformed");
  }
  return {*query.identifier, std::string(confirmation, size)};
}

TokenProof::TokenProof(std::string_view identifier, std::string_view password)
    : name_(in_base64(identifier)),
      password_(in_base64(password)),
      connection_(open_sasl([](sasl_conn_t** opened) {
        // With no function, Cyrus asks for these by returning SASL_INTERACT.
        static const std::array<sasl_callback_t, 5> prompts{{{SASL_CB_AUTHNAME},
                                                             {SASL_CB_USER},
                                                             {SASL_CB_PASS},
                                                             {SASL_CB_GETREALM},
                                                             {SASL_CB_LIST_END}}};
        return sasl_client_new("", kSaslServerName, nullptr, nullptr, prompts.data(),
                               SASL_SUCCESS_DATA, opened);
      })) {
  expect_sasl(
      sasl_client_start(connection_.get(), kSaslMechanism, nullptr, nullptr, nullptr, nullptr),
      SASL_CONTINUE, connection_.get());
}

std::string TokenProof::respond(std::string_view challenge) {
  const std::string terminated = checked_directives(challenge);
  sasl_interact_t* prompts = nullptr;
  const char* response = nullptr;
  unsigned size = 0;
  const auto step = [&] {
    return sasl_client_step(connection_.get(), terminated.c_str(), terminated.size(), &prompts,
                            &response, &size);
  };
  int result = step();
  if (result == SASL_INTERACT) {
    for (sasl_interact_t* prompt = prompts; prompt->id != SASL_CB_LIST_END; ++prompt) {
      std::string_view answer = "";
      if (prompt->id == SASL_CB_AUTHNAME) answer = name_;
      if (prompt->id == SASL_CB_PASS) answer = password_;
      if (prompt->id == SASL_CB_GETREALM) answer = kSaslServerName;
      prompt->result = answer.data();
      prompt->len = answer.size();
    }
    result = step();
  }
  expect_sasl(result, SASL_CONTINUE, connection_.get());
  return {response, size};
}

void TokenProof::check(std::string_view confirmation) {
  const std::string terminated = checked_directives(confirmation);
  const char* nothing = nullptr;
  unsigned size = 0;
  expect_sasl(sasl_client_step(connection_.get(), terminated.c_str(), terminated.size(), nullptr,
                               &nothing, &size),
              SASL_OK, connection_.get());
}

}  // namespace heddle::hadoop
