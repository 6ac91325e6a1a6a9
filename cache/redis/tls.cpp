#include "cache/redis/tls.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/fail.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

static_assert(OPENSSL_VERSION_MAJOR >= 3, "primjit needs the headers of OpenSSL 3");

namespace primjit::detail {
namespace {

// All are in OpenSSL 3.0.
// clang-format off
#define PRIMJIT_OPENSSL_FUNCTIONS(X)                                                               \
  X(BIO_new) X(BIO_read_ex) X(BIO_s_mem) X(BIO_write_ex)                                           \
  X(ERR_clear_error) X(ERR_peek_error) X(ERR_reason_error_string) X(OPENSSL_init_ssl)              \
  X(SSL_CTX_check_private_key) X(SSL_CTX_ctrl) X(SSL_CTX_free) X(SSL_CTX_get0_param)               \
  X(SSL_CTX_load_verify_dir) X(SSL_CTX_load_verify_file) X(SSL_CTX_new)                            \
  X(SSL_CTX_set_default_passwd_cb) X(SSL_CTX_set_default_verify_paths) X(SSL_CTX_set_verify)       \
  X(SSL_CTX_use_PrivateKey_file) X(SSL_CTX_use_certificate_chain_file)                             \
  X(SSL_connect) X(SSL_ctrl) X(SSL_free) X(SSL_get0_peer_certificate) X(SSL_get_error)             \
  X(SSL_get_verify_result) X(SSL_new) X(SSL_read_ex) X(SSL_set0_rbio) X(SSL_set0_wbio)             \
  X(SSL_write_ex) X(TLS_client_method) X(X509_VERIFY_PARAM_set_flags) X(X509_check_host)           \
  X(X509_check_ip_asc) X(X509_verify_cert_error_string)
// clang-format on

/// It is not linked, since loading it takes about as long as a first result from the store.
struct OpenSsl {
#define PRIMJIT_DECLARE_OPENSSL(name) decltype(&::name) name = nullptr;
  PRIMJIT_OPENSSL_FUNCTIONS(PRIMJIT_DECLARE_OPENSSL)
  /// Whether it is the copy that our packages carry, whose built-in paths are not this host's.
  bool is_carried = false;

  OpenSsl() {
    // The host's comes first, for its security updates and its policies.
    const std::array<std::string, 2> files{"libssl.so.3", helper_folder() / "libssl.so.3"};
    const SharedLibrary library(files, "OpenSSL 3, which rediss:// needs", ErrorCode::io);
#define PRIMJIT_BIND_OPENSSL(name) library.bind(name, #name);
    PRIMJIT_OPENSSL_FUNCTIONS(PRIMJIT_BIND_OPENSSL)
    std::error_code absent;
    is_carried = std::filesystem::equivalent(library.path(), files[1], absent);
    // Other threads may be using it while the process exits.
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | (is_carried ? OPENSSL_INIT_NO_LOAD_CONFIG : 0),
                     nullptr);
  }

  /// An application that has started OpenSSL before us has it cleaned up at exit, which may be
  /// before the destructor of its static Runtime.
  bool is_running() const { return OPENSSL_init_ssl(0, nullptr) == 1; }

  /// Of this thread's latest failure, which is then forgotten.
  std::string reason() const {
    const unsigned long code = ERR_peek_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
    const char* const text = code != 0 ? ERR_reason_error_string(code) : nullptr;
    return text != nullptr ? text : "OpenSSL gives no reason";
  }
};

const OpenSsl& openssl() {
  static const OpenSsl loaded;
  return loaded;
}

/// With no earlier failure on record.
const OpenSsl& ready_openssl() {
  if (!openssl().is_running()) fail(ErrorCode::io, "OpenSSL cannot start, or has been shut down");
  openssl().ERR_clear_error();
  return openssl();
}

void require_file(int status, std::string_view what, const std::string& file) {
  if (status != 1) fail(ErrorCode::io, "cannot use {} as {}: {}", file, what, openssl().reason());
}

void trust_the_hosts_authorities(SSL_CTX* context) {
  const OpenSsl& ssl = openssl();
  if (!ssl.is_carried) {
    ssl.SSL_CTX_set_default_verify_paths(context);
    return;
  }
  if (const std::string folder = environment("SSL_CERT_DIR"); !folder.empty())
    ssl.SSL_CTX_load_verify_dir(context, folder.c_str());
  if (const std::string file = environment("SSL_CERT_FILE"); !file.empty()) {
    ssl.SSL_CTX_load_verify_file(context, file.c_str());
    return;
  }
  // Debian's, Red Hat's, SUSE's and others'.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (ssl.SSL_CTX_load_verify_file(context, file) == 1) return;
  }
}

bool is_ip_address(const std::string& host) {
  in_addr ignored{};
  return host.find(':') != std::string::npos || inet_pton(AF_INET, host.c_str(), &ignored) == 1;
}

/// Certificates have neither the final dot of a full name nor the zone of an IPv6 address.
std::string as_certified(const std::string& host) {
  return host.substr(0, host.ends_with('.') ? host.size() - 1 : host.find('%'));
}

bool is_valid_for(X509* certificate, const std::string& host) {
  const std::string name = as_certified(host);
  if (is_ip_address(name)) return openssl().X509_check_ip_asc(certificate, name.c_str(), 0) == 1;
  return openssl().X509_check_host(certificate, name.data(), name.size(),
                                   X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr) == 1;
}

}  // namespace

TlsContext::TlsContext(const TlsOptions& options)
    : context_(nullptr, [](SSL_CTX* context) {
        if (openssl().is_running()) openssl().SSL_CTX_free(context);
      }) {
  const OpenSsl& ssl = ready_openssl();
  context_.reset(ssl.SSL_CTX_new(ssl.TLS_client_method()));
  SSL_CTX* const context = context_.get();
  if (context == nullptr) fail(ErrorCode::io, "OpenSSL cannot start: {}", ssl.reason());
  // The host's policy may ask for more.
  if (ssl.SSL_CTX_ctrl(context, SSL_CTRL_GET_MIN_PROTO_VERSION, 0, nullptr) < TLS1_2_VERSION)
    ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
  ssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);

  if (options.ca_file.empty()) {
    trust_the_hosts_authorities(context);
  } else {
    require_file(ssl.SSL_CTX_load_verify_file(context, options.ca_file.c_str()),
                 "the CA file ('cacert')", options.ca_file);
    // What the user names is trusted, even if it is no root.
    ssl.X509_VERIFY_PARAM_set_flags(ssl.SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  }
  ssl.ERR_clear_error();

  const std::string& certificate = options.certificate_file;
  if (certificate.empty()) return;
  // OpenSSL would ask for a passphrase on the application's terminal.
  ssl.SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  require_file(ssl.SSL_CTX_use_certificate_chain_file(context, certificate.c_str()),
               "the client's certificate ('cert')", certificate);
  const std::string& key = options.key_file.empty() ? certificate : options.key_file;
  constexpr std::string_view as_key = "the certificate's unencrypted private key ('key')";
  require_file(ssl.SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), as_key,
               key);
  require_file(ssl.SSL_CTX_check_private_key(context), as_key, key);
}

TlsSession::TlsSession(const TlsContext& context, Socket& socket,
                       std::span<const std::string> names, Patience& patience)
    : socket_(socket), session_(nullptr, [](SSL* session) {
        if (openssl().is_running()) openssl().SSL_free(session);
      }) {
  const OpenSsl& ssl = ready_openssl();
  session_.reset(ssl.SSL_new(context.context_.get()));
  SSL* const session = session_.get();
  if (session != nullptr) {
    ssl.SSL_set0_rbio(session, incoming_ = ssl.BIO_new(ssl.BIO_s_mem()));
    ssl.SSL_set0_wbio(session, outgoing_ = ssl.BIO_new(ssl.BIO_s_mem()));
  }
  if (incoming_ == nullptr || outgoing_ == nullptr) throw Error(ErrorCode::io, ssl.reason());
  if (const auto name = std::ranges::find_if_not(names, is_ip_address); name != names.end()) {
    ssl.SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                 as_certified(*name).data());
  }

  try {
    drive([&] { return ssl.SSL_connect(session); }, patience);
  } catch (const PeerTimeout& error) {
    throw PeerTimeout(
        fmt::format("the TLS handshake failed: {}; it may not use TLS", error.what()));
  } catch (const Error& error) {
    const long verdict = ssl.SSL_get_verify_result(session);
    if (verdict == X509_V_OK) fail(ErrorCode::io, "the TLS handshake failed: {}", error.what());
    fail(ErrorCode::io, "its certificate is not trusted: {} ('cacert' says whom to trust)",
         ssl.X509_verify_cert_error_string(verdict));
  }
  X509* const certificate = ssl.SSL_get0_peer_certificate(session);
  const auto fits = [&](const std::string& name) { return is_valid_for(certificate, name); };
  if (certificate == nullptr || std::ranges::none_of(names, fits))
    fail(ErrorCode::io, "its certificate is not valid for {}", join(names, " or "));
}

void TlsSession::drive(const std::function<int()>& step, Patience& patience) {
  std::string block(std::size_t{1} << 16, '\0');
  while (true) {
    const OpenSsl& ssl = ready_openssl();
    const int status = ssl.SSL_get_error(session_.get(), step());
    if (status == SSL_ERROR_ZERO_RETURN) throw Error(ErrorCode::io, "it closed the connection");
    if (status != SSL_ERROR_NONE && status != SSL_ERROR_WANT_READ)
      throw Error(ErrorCode::io, ssl.reason());

    std::size_t size = 0;
    while (ssl.BIO_read_ex(outgoing_, block.data(), block.size(), &size) == 1)
      socket_.send({block.data(), size}, patience);
    if (status == SSL_ERROR_NONE) return;
    const std::string arrived = socket_.receive(patience);
    if (ssl.BIO_write_ex(incoming_, arrived.data(), arrived.size(), &size) != 1)
      throw Error(ErrorCode::io, ssl.reason());
  }
}

// A buffer in memory takes all of it at once.
void TlsSession::send(std::string_view bytes, Patience& patience) {
  std::size_t size = 0;
  drive([&] { return openssl().SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &size); },
        patience);
}

std::string TlsSession::receive(Patience& patience) {
  std::string bytes(SSL3_RT_MAX_PLAIN_LENGTH, '\0');
  std::size_t size = 0;
  drive([&] { return openssl().SSL_read_ex(session_.get(), bytes.data(), bytes.size(), &size); },
        patience);
  bytes.resize(size);
  return bytes;
}

bool TlsSession::has_more() {
  char byte = 0;
  std::size_t size = 0;
  const bool has_byte = ready_openssl().SSL_read_ex(session_.get(), &byte, 1, &size) == 1;
  openssl().ERR_clear_error();
  return has_byte;
}

}  // namespace primjit::detail
