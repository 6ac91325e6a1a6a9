// rediss://, against a real server with certificates that each test makes.
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "tests/common/host_files.hpp"
#include "tests/faults/redis_servers.hpp"

namespace primjit::testing {
namespace {

struct SecureFleet : Fleet {
  RedisServer server{*this, {.certified_for = "DNS:localhost,DNS:*.cache.test"}};
  std::string authority = "?cacert=" + path("ca.pem");
  std::string identity = "&cert=" + path("client.pem") + "&key=" + path("client.key");

  SecureFleet() { url = url_of(server, "/1" + authority + identity, "rediss://localhost"); }

  std::string diagnosis_with(const std::string& options,
                             const std::string& start = "rediss://localhost") {
    url = url_of(server, options, start);
    return diagnosis();
  }
};

}  // namespace

TEST_SUITE_BEGIN("remote tls");

TEST_CASE_FIXTURE(SecureFleet, "machines share over TLS, with client certificates") {
  check_sum(primjit(sum_command(), new_machine()), "compiled");
  check_sum(primjit(sum_command(), new_machine()), "remote");
  CHECK_HAS(diagnosis(), ", TLS, ");

  // Of many records, and more than the sockets' buffers hold.
  detail::Entry large = numbered_entry(1);
  large.blob.resize(9 << 20, 'x');
  url += "&timeout=30";
  connect()->put(large);
  CHECK(is_served(*connect(), large));
}

TEST_CASE_FIXTURE(SecureFleet, "a server that cannot prove its name gets no password") {
  server.run({"CONFIG", "RESETSTAT"});
  const std::string trusted = authority + identity;
  CHECK_HAS(diagnosis_with("?" + identity), "its certificate is not trusted");
  CHECK_HAS(diagnosis_with("?cacert=" + make_certificate(*this, "stranger") + identity),
            "its certificate is not trusted");
  CHECK_HAS(diagnosis_with(trusted, "rediss://127.0.0.1"), "is not valid for 127.0.0.1");
  CHECK_HAS(diagnosis_with(trusted + "&sni=other.test"), "is not valid for other.test");
  CHECK_HAS(diagnosis_with(trusted + "&sni=a.b.cache.test"), "is not valid for a.b.cache.test");
  check_sum(primjit(sum_command(), new_machine()), "compiled", 1);

  const std::string own = path(server.port + ".pem");
  run_openssl({"req", "-new", "-key", path(server.port + ".key"), "-subj", "/CN=localhost", "-out",
               path("request")});
  run_openssl({"x509", "-req", "-in", path("request"), "-days", "-1", "-CA", path("ca.pem"),
               "-CAkey", path("ca.key"), "-out", path("expired.pem")});
  server.run({"CONFIG", "SET", "tls-cert-file", path("expired.pem")});
  CHECK_HAS(diagnosis_with(trusted), "not trusted: certificate has expired");
  CHECK(!has(server.run({"INFO", "commandstats"}), "cmdstat_auth"));

  server.run({"CONFIG", "SET", "tls-cert-file", own});
  CHECK_HAS(diagnosis_with(trusted + "&sni=a.cache.test.", "valkeys://127.0.0.1"), "worked");
  CHECK_HAS(diagnosis_with("?cacert=" + own + identity), "worked");
}

TEST_CASE_FIXTURE(SecureFleet, "without a CA file, the host's authorities are trusted") {
  server.run({"CONFIG", "SET", "tls-auth-clients", "no"});
  url = url_of(server, "", "rediss://localhost");
  Strings machine = new_machine();
  machine.push_back("SSL_CERT_FILE=" + path("ca.pem"));
  CHECK_HAS(primjit_without_compilers({"doctor"}, machine).output, "remote  ok");

  // With one, they are not.
  machine[1] += "?cacert=" + make_certificate(*this, "stranger");
  CHECK_HAS(primjit_without_compilers({"doctor"}, machine).output, "is not trusted");
}

TEST_CASE_FIXTURE(SecureFleet, "a mistake in the files or the scheme is named") {
  const std::string certificate = authority + "&cert=" + path("client.pem");
  CHECK_HAS(diagnosis_with(authority), "it may require a client certificate");
  CHECK_HAS(diagnosis_with(authority + "&cert=" + make_certificate(*this, "stranger") +
                           "&key=" + path("stranger.key")),
            "it may require another client certificate");
  CHECK_HAS(diagnosis_with("?cacert=" + path("absent")), "('cacert'): No such file");
  CHECK_HAS(diagnosis_with("?cacert=" + write("empty", "")), "empty as the CA file");
  CHECK_HAS(diagnosis_with(authority + "&cert=" + path("absent")), "('cert'): No such file");
  CHECK_HAS(diagnosis_with(certificate), "private key ('key')");
  CHECK_HAS(diagnosis_with(certificate + "&key=" + path("stranger.key")), "mismatch");
  run_openssl({"pkey", "-in", path("client.key"), "-aes128", "-passout", "pass:phrase", "-out",
               path("locked.key")});
  CHECK_HAS(diagnosis_with(certificate + "&key=" + path("locked.key")), "unencrypted");
  CHECK_HAS(diagnosis_with("", "redis://localhost"), "it may require TLS (rediss://)");

  const std::string both = write(
      "both.pem", detail::read_file(path("client.pem")) + detail::read_file(path("client.key")));
  CHECK_HAS(diagnosis_with(authority + "&cert=" + both), "worked");

  const RedisServer plain(*this, {});
  url = url_of(plain, authority + "&timeout=0.05", "rediss://localhost");
  CHECK_HAS(diagnosis(), "the TLS handshake failed");
}

TEST_CASE_FIXTURE(SecureFleet, "a forked child leaves its parent's session alone") {
  const auto remote = connect();
  remote->put(numbered_entry(0));
  server.run({"CONFIG", "RESETSTAT"});
  CHECK(failure_in_child(*this, [&]() -> std::string {
          remote->put(numbered_entry(1));
          const HostFiles files(*this);
          return is_served(*remote, numbered_entry(0)) ? files.damage() : "a wrong reply";
        }) == "");
  CHECK(is_served(*remote, numbered_entry(1)));
  // Both were the child's.
  CHECK_HAS(server.run({"INFO", "stats"}), "total_connections_received:2\r");
}

TEST_CASE_FIXTURE(SecureFleet, "a write to a server that has gone raises no SIGPIPE") {
  const auto remote = connect();
  remote->put(numbered_entry(0));
  server.kill();
  detail::Entry large = numbered_entry(1);
  large.blob.resize(9 << 20, 'x');
  // The signal would end this program.
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  CHECK_ERROR(io, "Connection refused", remote->put(large));
  CHECK((std::signal(SIGPIPE, before) == SIG_DFL));
}

TEST_CASE_FIXTURE(Fleet, "the handshake names the host") {
  const std::string authority = make_certificate(*this, "ca");
  const auto hello_to = [&](const std::string& host, const std::string& options) {
    const detail::Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    url = "rediss://" + host + ":" + bind_to_loopback(listener) + "?cacert=" + authority + options;
    REQUIRE(listen(listener.get(), 1) == 0);
    std::string hello(1 << 14, '\0');
    std::jthread server([&] {
      const detail::Descriptor peer(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      CHECK(recv(peer.get(), hello.data(), hello.size(), 0) > 0);
    });
    CHECK_HAS(diagnosis(), "the TLS handshake failed");
    shutdown(listener.get(), SHUT_RDWR);
    server.join();
    return hello;
  };
  CHECK(has(hello_to("localhost", ""), "localhost"));
  CHECK(has(hello_to("127.0.0.1", "&sni=cache.test"), "cache.test"));
  CHECK(!has(hello_to("127.0.0.1", ""), "127.0.0.1"));
}

TEST_CASE_FIXTURE(Fleet, "only rediss:// loads OpenSSL") {
  const RedisServer server(*this, {});
  const auto loads_it = [&](const std::string& start) {
    url = url_of(server, start.starts_with("rediss") ? "?timeout=0.01" : "", start);
    Strings machine = new_machine();
    machine.emplace_back("LD_DEBUG=files");
    return has(primjit({"explain", "scan", "--type", "i32", "--target", "cpu"}, machine).errors,
               "libcrypto");
  };
  CHECK(!loads_it("redis://127.0.0.1"));
  CHECK(loads_it("rediss://127.0.0.1"));
}

TEST_SUITE_END();

}  // namespace primjit::testing
