// What the shared tier needs of a server, and what users are told when they lack it.
#include <map>

#include "tests/faults/redis_servers.hpp"

namespace primjit::testing {
namespace {

using namespace detail;

struct GuardedFleet : Fleet {
  RedisServer server{*this, {}};

  GuardedFleet() { url = url_of(server, "/2"); }

  void forbid(const std::string& command) {
    server.run(documented_acl());
    server.run({"ACL", "SETUSER", "primjit", "-" + command});
  }
};

}  // namespace

TEST_SUITE_BEGIN("remote access");

TEST_CASE_FIXTURE(GuardedFleet, "doctor accepts the documented user, and misses no permission") {
  const Finished healthy = primjit_without_compilers({"doctor"}, new_machine());
  CHECK(healthy.status == 0);
  CHECK_HAS(healthy.output, "redis_version");
  CHECK_HAS(healthy.output, "a trial write, read and lease worked");
  CHECK(server.ask({"ACL", "LOG"}).items.empty());
  CHECK(!has(server.run({"INFO", "keyspace"}), "keys="));

  const std::map<std::string, std::string> without{{"+get", "a trial read failed"},
                                                   {"+set", "a trial write failed"},
                                                   {"+eval", "a trial lease failed"},
                                                   {"+pttl", "a trial lease failed"},
                                                   {"+del", "a trial lease failed"},
                                                   {"+select", "it refused SELECT"},
                                                   // Only a cluster needs these two.
                                                   {"+asking", "worked"},
                                                   {"+cluster|slots", "worked"},
                                                   {"+info", "worked"}};
  for (const std::string& word : documented_acl()) {
    if (!word.starts_with('+')) continue;
    forbid(word.substr(1));
    CHECK_HAS(diagnosis(), without.at(word));
  }
  forbid("eval");
  const Finished scriptless = primjit_without_compilers({"doctor"}, new_machine());
  CHECK(scriptless.status == 1);
  CHECK_HAS(scriptless.output, "it refused EVAL: NOPERM");

  forbid("select");
  url = url_of(server, "/0");
  CHECK_HAS(diagnosis(), "worked");
  server.run({"CONFIG", "SET", "maxmemory", "1"});
  CHECK_HAS(diagnosis(), "it refused SET: OOM");
}

TEST_CASE_FIXTURE(GuardedFleet, "a lease that cannot be renewed is reported") {
  forbid("eval");
  Strings faults;
  std::atomic<bool> reported = false;
  Remote remote(url, "our secret", std::chrono::seconds(60), [&](std::string_view fault) {
    faults.emplace_back(fault);
    reported = true;
  });
  std::optional<Remote::Lease> lease = remote.try_lease({}, {});
  REQUIRE(eventually([&] { return reported.load(); }));
  lease.reset();
  CHECK_HAS(faults.front(), "a lease is not renewed");
  CHECK_HAS(faults.back(), "a lease is not released");

  const Finished finished = primjit(sum_command(), new_machine());
  check_sum(finished, "compiled", 1);
  CHECK_HAS(finished.errors, "it refused EVAL");
}

TEST_CASE_FIXTURE(GuardedFleet, "prewarm fails unless the server takes its writes") {
  const Strings prewarm{"prewarm", write("m.json", R"({"primitive":"reduce","type":"i32"})"),
                        "--target", "cpu"};
  const Strings machine = new_machine();
  const auto check_fails = [&](const Strings& command, const Strings& on, const char* cause) {
    const Finished finished = primjit(command, on);
    CHECK(finished.status == 1);
    CHECK_HAS(finished.output, "1 failed");
    CHECK_HAS(finished.errors, "not shared: ");
    CHECK_HAS(finished.errors, cause);
  };
  forbid("set");
  // What it compiles, and then what its store has.
  check_fails(prewarm, machine, "it refused SET: NOPERM");
  check_fails(prewarm, machine, "it refused SET: NOPERM");
  CHECK(runtime(config()).prewarm({Reduce{.type = i32}}, {Target("cpu")}).failures.size() == 1);

  Strings bundling = prewarm;
  bundling.insert(bundling.end(), {"--bundle", write("old.pjb", "")});
  check_fails(bundling, machine, "old.pjb is complete");
  check_sum(primjit(sum_command(), {"PRIMJIT_BUNDLES=" + path("old.pjb")}), "bundle");

  server.run(documented_acl());
  CHECK(primjit(prewarm, machine).status == 0);
  // A machine that only fetches has nothing to write.
  forbid("set");
  CHECK(primjit(prewarm, new_machine()).status == 0);

  check_fails(prewarm, {machine[0], machine[1], "PRIMJIT_REMOTE_SECRET="}, "PRIMJIT_REMOTE_SECRET");
  server.kill();
  check_fails(prewarm, machine, "Connection refused");
}

TEST_CASE_FIXTURE(GuardedFleet, "a name server that stalls is given up like any server") {
  const auto doctor_with = [&](const std::string& delay, const std::string& options) {
    url = url_of(server, options, "redis://cache.test");
    Strings machine = new_machine();
    machine.insert(machine.end(),
                   {"LD_PRELOAD=" + (install_prefix() / "lib/libprimjit-fault-shim.so").string(),
                    "SHIM_RESOLVE_MS=" + delay});
    return primjit_without_compilers({"doctor"}, machine).output;
  };
  CHECK_HAS(doctor_with("3600000", ""), "its name was not resolved within 500 ms");
  CHECK_HAS(doctor_with("600", "?timeout=30"), "worked");
  CHECK_HAS(doctor_with("-1", "?timeout=30"), "its name cannot be resolved");
}

TEST_CASE_FIXTURE(GuardedFleet, "a connection to a primary that has become a replica is dropped") {
  const auto remote = connect();
  remote->put(numbered_entry(0));
  const RedisServer primary(*this, {});
  server.run({"REPLICAOF", "127.0.0.1", primary.port});
  server.run({"CONFIG", "RESETSTAT"});
  CHECK_ERROR(io, "READONLY", remote->put(numbered_entry(1)));
  CHECK_HAS(server.run({"INFO", "stats"}), "total_connections_received:1\r");
}

TEST_SUITE_END();

}  // namespace primjit::testing
