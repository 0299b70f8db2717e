#include "actors/security/cyrus_sasl.h"

#include <sasl/sasl.h>

#include <array>
#include <mutex>
#include <string>
#include <string_view>

#include "actors/net/rpc/remote_error.h"

namespace heddle::hadoop {
namespace {

int give_sasl_option(void* /*context*/, const char* /*plugin*/, const char* option,
                     const char** value, unsigned* size) {
  if (std::string_view(option) != "auxprop_plugin") return SASL_FAIL;
  *value = kPasswordPlugin;
  if (size != nullptr) *size = std::string_view(*value).size();
  return SASL_OK;
}

int load_only_used_mechanisms(void* /*context*/, const char* file, sasl_verify_type_t type) {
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

int start_sasl_library() {
  sasl_set_mutex([]() -> void* { return new std::mutex; },
                 [](void* mutex) { return static_cast<std::mutex*>(mutex)->lock(), SASL_OK; },
                 [](void* mutex) { return static_cast<std::mutex*>(mutex)->unlock(), SASL_OK; },
                 [](void* mutex) { delete static_cast<std::mutex*>(mutex); });
  static const std::array<sasl_callback_t, 4> callbacks{
      sasl_callback(SASL_CB_GETOPT, give_sasl_option),
      sasl_callback(SASL_CB_VERIFYFILE, load_only_used_mechanisms),
      sasl_callback(SASL_CB_LOG, keep_out_of_syslog), sasl_callback_t{SASL_CB_LIST_END}};
  const int result = sasl_server_init(callbacks.data(), nullptr);
  return result == SASL_OK ? sasl_client_init(callbacks.data()) : result;
}

}  // namespace

void SaslDisposal::operator()(sasl_conn* connection) const { sasl_dispose(&connection); }

void expect_sasl(int result, int expected, sasl_conn_t* connection) {
  if (result == expected) return;
  if (result == SASL_NOMECH) {
    refuse(errors::kSasl, "Cyrus SASL lacks DIGEST-MD5 on this machine; install libsasl2-modules");
  }
  refuse(errors::kSasl, connection != nullptr ? sasl_errdetail(connection)
                                              : sasl_errstring(result, nullptr, nullptr));
}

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

}  // namespace heddle::hadoop
