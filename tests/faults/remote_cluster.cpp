// Redis Cluster and Valkey: three real shards, whose slots move and whose nodes die under load.
#include <csignal>
#include <thread>

#include "cache/redis/slots.hpp"
#include "tests/faults/redis_servers.hpp"

namespace primjit::testing {
namespace {

using namespace detail;

/// For the tests that are not about timeouts.
constexpr const char* unhurried = "timeout=30";
constexpr int numbered_entries = 48;

/// Its certificates have a name, and its nodes give their IP addresses.
std::string secure_url_of(const Fleet& fleet, const RedisServer& seed,
                          const std::string& options = unhurried) {
  return Fleet::url_of(seed,
                       "/0?cacert=" + fleet.path("ca.pem") + "&cert=" + fleet.path("client.pem") +
                           "&key=" + fleet.path("client.key") + "&" + options,
                       "rediss://localhost");
}

void put_all(Remote& remote) {
  for (int number = 0; number < numbered_entries; ++number) remote.put(numbered_entry(number));
}

/// How many of each shard's entries it gets, with a fault as a miss.
std::array<int, 3> served_by_shard(Remote& remote) {
  std::array<int, 3> served{};
  for (int number = 0; number < numbered_entries; ++number) {
    const Entry entry = numbered_entry(number);
    error_of([&] {
      if (is_served(remote, entry)) ++served.at(RedisCluster::shard_of(remote_name_of(entry)));
    });
  }
  return served;
}

/// Four machines read, write and take leases, while the slots of all that they use are moved.
void move_slots_under_load(const Fleet& fleet, RedisCluster& cluster) {
  for (std::size_t shard = 0; shard < 3; ++shard) cluster[shard].run({"ACL", "LOG", "RESET"});
  put_all(*fleet.connect());
  std::atomic<int> current = 0;
  std::atomic<int> rounds = 0;
  std::array<std::atomic<int>, numbered_entries> holders{};
  const auto use = [&](Remote& remote, int number) {
    const Entry entry = numbered_entry(number);
    CHECK(is_served(remote, entry));
    if (const auto lease = remote.try_lease(entry.key, entry.compiler)) {
      std::atomic<int>& count = holders.at(static_cast<std::size_t>(number));
      CHECK(++count == 1);
      remote.put(entry);
      --count;
    }
  };
  all_at_once(5, [&](std::size_t thread) {
    if (thread != 0) {
      const auto remote = fleet.connect();
      for (int number = 0; (number = current) < numbered_entries; ++rounds)
        CHECK_NOTHROW(use(*remote, number));
      return;
    }
    const auto let_them_work = [&] {
      CHECK(eventually([&, until = rounds + 8] { return rounds >= until; }));
    };
    for (; current < numbered_entries; ++current) {
      const std::string name = remote_name_of(numbered_entry(current));
      for (const std::string& each : {name, name + ":lease"}) cluster.start_move(each);
      let_them_work();
      for (const std::string& each : {name, name + ":lease"}) cluster.finish_move(each);
      let_them_work();
    }
  });
  const std::string errors = cluster[0].run({"INFO", "errorstats"});
  CHECK_HAS(errors, "errorstat_ASK");
  CHECK_HAS(errors, "errorstat_MOVED");
  for (std::size_t shard = 0; shard < 3; ++shard)
    CHECK(cluster[shard].ask({"ACL", "LOG"}).items.empty());
}

void start_200_machines(const std::string& options) {
  Fleet fleet;
  RedisCluster cluster(fleet, {.certified_for = "DNS:localhost"});
  fleet.url = secure_url_of(fleet, cluster[0], options);
  const std::array types{std::pair("i8", i8), std::pair("i16", i16), std::pair("i32", i32),
                         std::pair("i64", i64)};
  Strings names;
  for (const auto& [spelled, type] : types)
    names.insert(names.end(), {fleet.name_of(type) + ":lease", fleet.name_of(type)});

  std::vector<Finished> results(200);
  std::atomic<std::size_t> finished = 0;
  all_at_once(results.size() + 1, [&](std::size_t k) {
    if (k < results.size()) {
      results[k] =
          fleet.primjit(sum_command(types.at(k % types.size()).first), fleet.new_machine());
      ++finished;
      return;
    }
    // Once machines are asking for leases, and then once the first has its result.
    CHECK(eventually([&] { return has(cluster[0].run({"INFO", "commandstats"}), "cmdstat_get"); }));
    for (const std::string& name : names) cluster.start_move(name);
    eventually([&] { return finished > 0; });
    for (const std::string& name : names) cluster.finish_move(name);
  });
  std::array<std::size_t, types.size()> compiles{};
  for (std::size_t k = 0; k < results.size(); ++k) {
    CHECK(results[k].status == 0);
    check_sum(results[k], "");
    compiles.at(k % types.size()) += occurrences(results[k].output, "compiled");
  }
  for (const std::size_t count : compiles) CHECK(count == 1);
}

}  // namespace

TEST_SUITE_BEGIN("remote cluster");

TEST_CASE("what a cluster says of its slots") {
  // The specification's example.
  CHECK(slot_of("123456789") == 0x31c3);
  const Endpoint from{"asked", 1};
  const auto target = [&](const std::string& text) -> std::string {
    const auto redirection = Redirection::in({.text = text, .is_error = true}, from);
    return redirection ? redirection->to.describe() : "none";
  };
  CHECK(target("MOVED 16383 node-1.cache:7000") == "node-1.cache:7000");
  CHECK(target("ASK 0 ::1:7000") == "[::1]:7000");
  CHECK(target("MOVED 0 :7000") == "asked:7000");
  for (const char* text : {"", "MOVED", "MOVED 1", "MOVED 16384 a:1", "MOVED -1 a:1", "MOVED 1 a:0",
                           "MOVED 1 ?:1", "MOVED 1 a", "ASKED 1 a:1"})
    CHECK(target(text) == "none");

  const auto row = [](const char* first, const char* last) {
    return RedisReply{.items = {{first}, {last}, {.items = {{}, {"7000"}}}}};
  };
  const std::vector<SlotRange> ranges = SlotRange::in(
      {.items =
           {row("5", "4"), row("0", "16384"), {}, {.items = {{"1"}, {"2"}, {}}}, row("3", "9")}},
      from);
  REQUIRE(ranges.size() == 1);
  CHECK(ranges[0].last == 9);
  CHECK(ranges[0].nodes[0].describe() == "asked:7000");
}

TEST_CASE_FIXTURE(Fleet, "all three shards are used, and doctor tries each") {
  RedisCluster cluster(*this, {});
  url = url_of(cluster[0], std::string("/0?") + unhurried);
  put_all(*connect());
  const std::array<int, 3> served = served_by_shard(*connect());
  CHECK(served[0] + served[1] + served[2] == numbered_entries);
  // Each of the two clients was redirected once, and then knew the map.
  CHECK_HAS(cluster[0].run({"INFO", "errorstats"}), "errorstat_MOVED:count=2\r");
  CHECK(!has(cluster[1].run({"INFO", "errorstats"}), "errorstat_MOVED"));
  CHECK_HAS(diagnosis(), "a cluster, shards: 3");

  for (std::size_t shard = 0; shard < 3; ++shard) {
    cluster[shard].run({"ACL", "SETUSER", "primjit", "-eval"});
    CHECK_HAS(diagnosis(), cluster[shard].port + ": it refused EVAL");
    cluster[shard].run(documented_acl());
  }
  cluster[0].run({"ACL", "SETUSER", "primjit", "-asking"});
  CHECK_HAS(diagnosis(), "it refused ASKING");
  for (std::size_t shard = 0; shard < 3; ++shard)
    cluster[shard].run({"ACL", "SETUSER", "primjit", "-cluster"});
  CHECK_HAS(diagnosis(), "it refused CLUSTER");
  CHECK(served_by_shard(*connect()) == served);
  for (std::size_t shard = 0; shard < 3; ++shard) cluster[shard].run(documented_acl());

  // This is what `redis-cli --cluster del-node` leaves running.
  const RedisServer removed(*this, {.settings = {"--cluster-enabled", "yes"}});
  url = url_of(removed, ",127.0.0.1:" + cluster[0].port + "?" + unhurried);
  CHECK(served_by_shard(*connect()) == served);
  url = url_of(removed, std::string("?") + unhurried);
  CHECK_HAS(diagnosis(), "CLUSTERDOWN");

  url = url_of(cluster[0], "/1");
  CHECK_HAS(diagnosis(), "SELECT is not allowed in cluster mode");

  // A shard that stalls costs one timeout, and the others go on serving.
  url = url_of(cluster[0], "?timeout=2");
  const auto remote = connect();
  REQUIRE(served_by_shard(*remote) == served);
  cluster[1].run({"CONFIG", "RESETSTAT"});
  kill(cluster[1].pid, SIGSTOP);
  CHECK(served_by_shard(*remote) == std::array{served[0], 0, served[2]});
  kill(cluster[1].pid, SIGCONT);
  CHECK_HAS(cluster[1].run({"INFO", "stats"}), "total_connections_received:0\r");

  url = url_of(cluster[0], std::string("?") + unhurried);
  move_slots_under_load(*this, cluster);
}

TEST_CASE_FIXTURE(Fleet, "a shard is killed under load, and its replica takes over") {
  RedisCluster cluster(*this, {.certified_for = "DNS:localhost"});
  // The one that has the binary dies, and it is the first in the URL.
  const std::size_t doomed = RedisCluster::shard_of(name_of(i32));
  RedisServer& survivor = cluster[(doomed + 1) % 3];
  RedisServer& replica = cluster.add_replica(doomed);
  url = secure_url_of(*this, cluster[doomed]);
  const auto early = connect();
  put_all(*early);
  const std::array<int, 3> all = served_by_shard(*early);
  url.insert(url.find("/0?"), ",localhost:" + survivor.port);
  check_sum(primjit(sum_command(), new_machine()), "compiled");
  REQUIRE(eventually([&] { return replica.run({"DBSIZE"}) == cluster[doomed].run({"DBSIZE"}); }));

  // No request fails, and each machine warns once at most.
  std::atomic<int> finished = 0;
  std::atomic<int> compiled = 0;
  all_at_once(4, [&](std::size_t thread) {
    if (thread == 0) {
      CHECK(eventually([&] { return finished >= 3; }));
      cluster[doomed].kill();
    }
    while (thread != 0 && compiled == 0 && finished < 200) {
      const Finished result = primjit(sum_command(), new_machine());
      check_sum(result, "", 1);
      if (has(result.output, "compiled")) ++compiled;
      ++finished;
    }
  });
  CHECK(compiled > 0);
  std::array<int, 3> others = all;
  others.at(doomed) = 0;
  CHECK(served_by_shard(*early) == others);
  CHECK_HAS(diagnosis(), cluster[doomed].port + ": Connection refused");

  replica.run({"CLUSTER", "FAILOVER", "TAKEOVER"});
  CHECK(eventually([&] { return served_by_shard(*early) == all; }));
  REQUIRE(eventually([&] { return has(diagnosis(), "worked"); }));
  check_sum(primjit(sum_command(), new_machine()), "remote");
}

TEST_CASE("200 machines compile each key once, over TLS and while slots move") {
  start_200_machines(unhurried);
}

TEST_CASE_FIXTURE(Fleet, "Valkey serves as a cluster over TLS, with the same user") {
  const std::string program = install_prefix() / "lib/test/valkey-server";
  if (!std::filesystem::exists(program)) {
    REQUIRE_MESSAGE(environment("CI").empty(), "Valkey is missing");
    MESSAGE("skipped: Valkey is not installed");
    return;
  }
  RedisCluster cluster(*this, {.program = program, .certified_for = "DNS:localhost"});
  url = secure_url_of(*this, cluster[0]).replace(0, 6, "valkeys");
  CHECK_HAS(diagnosis(), "valkey_version");
  check_sum(primjit(sum_command(), new_machine()), "compiled");
  check_sum(primjit(sum_command(), new_machine()), "remote");
  move_slots_under_load(*this, cluster);
}

TEST_SUITE_END();

// They leave the servers a hundredth of a core each, so this depends on the machine.
TEST_CASE("200 machines do so with the default timeout" * doctest::test_suite("remote crowd")) {
  start_200_machines("");
}

}  // namespace primjit::testing
