// The shared tier, against a real redis-server on the loopback address.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "runtime/engine/engine.hpp"
#include "tests/common/host_files.hpp"
#include "tests/faults/redis_servers.hpp"

namespace primjit::testing {
namespace {

using namespace detail;

struct PlainFleet : Fleet {
  RedisServer server{*this, {}};

  PlainFleet() {
    url = url_of(server, "/2");
    server.run({"SELECT", "2"});
  }

  std::string get(const std::string& name) { return server.run({"GET", name}); }
};

/// Stands in for a server, to one client at a time. `answer` is given each command's bytes.
class ScriptedServer {
 public:
  using Answer = std::function<std::string(const std::string&)>;

  explicit ScriptedServer(Answer answer) : answer_(std::move(answer)) {
    const int on = 1;
    REQUIRE(setsockopt(listener_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    REQUIRE(listen(listener_.get(), 4) == 0);
    thread_ = std::jthread([this] {
      while (const Descriptor peer{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        peer_ = peer.get();
        for (std::string asked(1 << 16, '\0'); recv(peer_, asked.data(), asked.size(), 0) > 0;
             asked.assign(asked.size(), '\0'))
          say(answer_(asked));
      }
    });
  }
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer() { shutdown(listener_.get(), SHUT_RDWR); }

  void say(const std::string& bytes) { send(peer_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  const std::string& port() const { return port_; }
  RedisAddress address() const {
    return RedisAddress::parse("redis://127.0.0.1:" + port_ + "?timeout=30");
  }

 private:
  Answer answer_;
  Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::string port_ = bind_to_loopback(listener_);
  std::atomic<int> peer_ = -1;
  std::jthread thread_;
};

}  // namespace

TEST_SUITE_BEGIN("remote");

TEST_CASE_FIXTURE(PlainFleet, "one machine compiles, and the others take it into their stores") {
  Strings first = new_machine();
  first.emplace_back("PRIMJIT_REMOTE_EXPIRY=1000");
  check_sum(primjit(sum_command(), first), "compiled");
  CHECK(std::stoi(server.run({"TTL", name_of(i32)})) == doctest::Approx(1000).epsilon(0.1));
  CHECK(get(name_of(i32) + ":lease").empty());

  const Strings second = new_machine();
  CHECK_HAS(primjit({"explain", "reduce", "--type", "i32", "--target", "cpu"}, second).output,
            "tier     remote");
  check_sum(primjit(sum_command(), second), "remote");
  check_sum(primjit(sum_command(), second), "store");
  check_sum(primjit_without_compilers(sum_command(), new_machine()), "remote");
}

TEST_CASE_FIXTURE(PlainFleet, "prewarm hands on what its store had already") {
  const Strings machine = new_machine();
  check_sum(primjit(sum_command(), {machine[0]}), "compiled");
  CHECK(primjit({"prewarm", write("m.json", R"({"primitive":"reduce","type":"i32"})"), "--target",
                 "cpu"},
                machine)
            .status == 0);
  check_sum(primjit(sum_command(), new_machine()), "remote");
}

TEST_CASE_FIXTURE(PlainFleet, "a GPU newer than the compiler takes an older one's binary from it") {
  if (!can_compile("sm_90")) return;
  const Reduce sum{.type = i32};
  runtime(config()).compile(sum, Target("sm_90"));
  const Binary binary = runtime(config()).compile(sum, Target("sm_93"));
  CHECK(binary.origin() == Origin::remote);
  CHECK(binary.target().name() == "sm_90");

  // That machine has told the others, which need not ask their compilers.
  Engine third(config());
  const CompileJob job = third.job_for(Request(sum).json(), Target("sm_93"));
  CHECK(third.tiers().find(job, Tiers::Match::exact).has_value());
}

TEST_CASE_FIXTURE(PlainFleet,
                  "no tier serves a binary that was made while LLVM could drop a clamp") {
  const Transform clamp{.type = i32, .load = "in > 0 ? min(in, 4) : 0"};
  for (const char* name : {"cpu", "sim32", "sim64", "gfx942", "gfx1100", "sm_120"}) {
    if (!can_compile(name)) continue;
    INFO(name);
    Config machine = config();
    Engine engine(machine);
    // The recipe as it was before the fix, and as it is.
    const CompileJob now = engine.job_for(Request(clamp).json(), Target(name));
    CompileJob before = now;
    std::erase_if(before.recipe.flags, [](const std::string& flag) {
      return flag == "-mllvm" || has(flag, "nobuiltin") || has(flag, "-Xnvvm") ||
             has(flag, "sdwa") || has(flag, "PJ_PASSES_VERSION");
    });
    before.key = before.recipe.key();
    const Artifact artifact = engine.compile_job(before);

    for (const auto& [job, hits] : {std::pair(&std::as_const(before), false), {&now, true}}) {
      const Entry entry = engine.tiers().package(*job, artifact).entry;
      REQUIRE(engine.tiers().keep_in_store(entry).empty());
      engine.tiers().publish(entry);
      BundleWriter bundle(path("old.pjb"));
      bundle.add(entry);
      bundle.finish();
      for (const bool has_compiler : {true, false}) {
        for (const Config& one_tier :
             {Config{.cache_dir = machine.cache_dir},
              Config{.use_store = false, .bundles = {path("old.pjb")}}, config()}) {
          Engine later(one_tier);
          if (!has_compiler) later.tiers().use_toolchain({compiler_for(now.target)});
          CHECK(later.tiers().find(now, Tiers::Match::compatible).has_value() == hits);
        }
      }
    }
  }
}

TEST_CASE_FIXTURE(PlainFleet,
                  "a lease is renewed while it is held, and the wait for one is bounded") {
  {
    const auto remote = connect();
    const std::optional<Remote::Lease> held = remote->try_lease({}, {});
    CHECK(held.has_value());
    CHECK(!remote->try_lease({}, {}));
    const std::string name = remote_name_of({}) + ":lease";
    const auto left = [&] { return std::stoi(server.run({"PTTL", name})); };
    CHECK(eventually([&, lowest = left()]() mutable {
      return left() > 0 && std::exchange(lowest, left()) + 500 < left();
    }));
    // As after a failover to a replica that had not got it.
    server.run({"DEL", name});
    CHECK(eventually([&] { return left() > 0; }));
  }

  // A holder that has died, and one that does not finish.
  server.run({"SET", name_of(i32) + ":lease", "theirs", "PX", "1000"});
  check_sum(primjit(sum_command(), new_machine()), "compiled");
  server.run({"SET", name_of(i64) + ":lease", "theirs", "PX", "60000"});
  Strings impatient = new_machine();
  impatient.emplace_back("PRIMJIT_COMPILE_TIMEOUT=4");
  check_sum(primjit(sum_command("i64"), impatient), "compiled");
  CHECK(get(name_of(i64) + ":lease") == "theirs");
}

TEST_CASE_FIXTURE(PlainFleet,
                  "a lease that will not run out is taken over at once, by one machine") {
  const std::string name = remote_name_of({}) + ":lease";
  SUBCASE("no expiry") { server.run({"SET", name, "theirs"}); }
  SUBCASE("a day") { server.run({"SET", name, "theirs", "EX", "86400"}); }
  SUBCASE("of another kind") { server.run({"LPUSH", name, "x"}); }
  const auto remote = connect();
  std::optional<Remote::Lease> lease = remote->try_lease({}, {});
  CHECK(lease.has_value());
  CHECK(!connect()->try_lease({}, {}));
  lease.reset();
  CHECK(server.run({"EXISTS", name}) == "0");
}

TEST_CASE_FIXTURE(PlainFleet, "a value of format version 1 is still authentic") {
  const Entry entry{.key = {{'k', 'e', 'y'}}, .compiler = {{'c', 'c'}}, .blob = "a blob"};
  const std::string name =
      "primjit:1:6b657900000000000000000000000000:63630000000000000000000000000000";
  server.run({"SET", name,
              std::string("\x7a\x8f\x26\x85\x64\x86\x24\x65\xe6\x92\x86\xc3\x29\xeb\x1c\x65"
                          "\x25\x49\xf4\xb2\x26\x4b\x5a\x2d\x25\x2e\xb4\x74\xcc\xe2\xa6\xea",
                          32) +
                  entry.blob});
  CHECK(is_served(*connect(), entry));
}

TEST_CASE_FIXTURE(PlainFleet, "an entry that is not authentic is never loaded, and is replaced") {
  check_sum(primjit(sum_command("i32"), new_machine()), "compiled");
  const std::string name = name_of(i32);
  std::string value = get(name);
  SUBCASE("forged with another secret") {
    check_sum(primjit(sum_command(), new_machine("a guess")), "compiled", 1);
    value = get(name);
  }
  SUBCASE("swapped") {
    check_sum(primjit(sum_command("i8"), new_machine()), "compiled");
    value = get(name_of(i8));
  }
  SUBCASE("truncated") { value.pop_back(); }
  SUBCASE("shorter than its MAC") { value.resize(5); }
  SUBCASE("changed") { value[100] = static_cast<char>(value[100] ^ 1); }
  server.run({"SET", name, value});

  const Finished finished = primjit(sum_command(), new_machine());
  check_sum(finished, "compiled", 1);
  CHECK_HAS(finished.errors, "not authentic");
  check_sum(primjit(sum_command(), new_machine()), "remote");
}

TEST_CASE_FIXTURE(PlainFleet, "a key of another kind is replaced too") {
  server.run({"LPUSH", name_of(i32), "x"});
  check_sum(primjit(sum_command(), new_machine()), "compiled", 1);
  check_sum(primjit(sum_command(), new_machine()), "remote");
}

TEST_CASE_FIXTURE(PlainFleet, "without a secret or the password, the tier stays off and says why") {
  const Finished secretless = primjit(sum_command(), new_machine(""));
  check_sum(secretless, "compiled", 1);
  CHECK_HAS(secretless.errors, "PRIMJIT_REMOTE_SECRET");
  CHECK_ERROR(io, "PRIMJIT_REMOTE_SECRET", Remote(url, "\n", std::chrono::seconds(1), {}));

  url = "redis://:mistaken@127.0.0.1:" + server.port;
  const Finished refused = primjit(sum_command(), new_machine());
  check_sum(refused, "compiled", 1);
  CHECK_HAS(refused.errors, "WRONGPASS");
  CHECK(!has(refused.errors, "mistaken"));
  CHECK(server.run({"DBSIZE"}) == "0");
}

TEST_CASE_FIXTURE(PlainFleet, "a server that stalls or dies is tried once, and then left alone") {
  const Runtime machine = runtime(config());
  machine.compile(Reduce{.type = i8}, Target("cpu"));
  server.run({"CONFIG", "RESETSTAT"});
  SUBCASE("stalls") {
    kill(server.pid, SIGSTOP);
    for (const Type type : {i16, i32, i64})
      CHECK(machine.compile(Reduce{.type = type}, Target("cpu")).origin() == Origin::compiled);
    kill(server.pid, SIGCONT);
    const std::string stats = server.run({"INFO", "all"});
    CHECK_HAS(stats, "total_connections_received:0");
    CHECK(!has(stats, "cmdstat_set"));
  }
  SUBCASE("dies") {
    kill(server.pid, SIGKILL);
    for (const Type type : {i16, i32, i64})
      CHECK(machine.compile(Reduce{.type = type}, Target("cpu")).origin() == Origin::compiled);
  }
  CHECK(warnings.size() == 1);
  CHECK(machine.counters().remote_faults > 0);
}

TEST_CASE_FIXTURE(PlainFleet, "a connection that the server has closed is made again") {
  const Runtime machine = runtime(config());
  machine.compile(Reduce{.type = i8}, Target("cpu"));
  CHECK(server.run({"CLIENT", "KILL", "TYPE", "normal"}) == "1");
  machine.compile(Reduce{.type = i32}, Target("cpu"));
  CHECK(!get(name_of(i32)).empty());
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(PlainFleet, "a connection that the application has closed is made again") {
  CHECK(failure_in_child(*this, [&]() -> std::string {
          Redis own(RedisAddress::parse(url));
          own.command({"SET", "primjit:name", "value"});
          const HostFiles files(*this);
          return own.command({"GET", "primjit:name"}) == "value" ? files.damage() : "a wrong reply";
        }) == "");
}

TEST_CASE("a server that repeats the password does not get it into a message") {
  const Sandbox sandbox;
  // What it answers to AUTH, and to all that follows.
  const std::string info = "redis_version:7 opensesame";
  const std::array<std::pair<std::string, std::string>, 6> scripts{
      {{"-ERR unknown command 'AUTH', with args beginning with: 'opensesame'", "+OK"},
       {"-opensesame is wrong", "+OK"},
       {"-ERR 'opens' is cut short", "+OK"},
       {"+OK", "-MOVED 1 opensesame:0"},
       {"+OK", "-NOPERM for the user with opensesame"},
       {"+OK", "$" + std::to_string(info.size()) + "\r\n" + info}}};
  for (const auto& script : scripts) {
    const ScriptedServer server([&](const std::string& asked) {
      return (has(asked, "AUTH") ? script.first : script.second) + "\r\n";
    });
    const Strings machine{"PRIMJIT_REMOTE=redis://:opensesame@127.0.0.1:" + server.port(),
                          "PRIMJIT_LOG=info", "PRIMJIT_REMOTE_SECRET=opensecret"};
    for (const Strings& command :
         {Strings{"doctor"}, Strings{"explain", "scan", "--type", "i32", "--target", "cpu"}}) {
      const Finished finished = sandbox.primjit_without_compilers(command, machine);
      const std::string printed = finished.output + finished.errors;
      CHECK_HAS(printed, "Redis at 127.0.0.1");
      CHECK_MESSAGE(!has(printed, "opens"), printed);
    }
  }
}

TEST_CASE("a reply that no server gives is a fault") {
  const std::string endless(9 << 20, '1');
  std::string nested;
  for (int level = 0; level < 1000; ++level) nested += "*1\r\n";
  const std::vector<std::pair<std::string, const char*>> replies{
      {"+" + endless, "too large"},
      {"$" + endless, "too large"},
      {"*2147483647\r\n", "not in Redis's protocol"},
      {nested, "not in Redis's protocol"},
      {"+OK\r\n+stale\r\n", "more than one reply"},
      {"-ERR \x1b[2J\nprimjit: \xff\r\n", "ERR ?[2J?primjit: ?"}};
  for (const auto& reply : replies) {
    const ScriptedServer server([&](const std::string&) { return reply.first; });
    CHECK_ERROR(io, reply.second, Redis(server.address()).command({"GET", "name"}));
  }
}

TEST_CASE("what a server says unasked is not taken for the next reply") {
  ScriptedServer server([](const std::string&) { return "+fresh\r\n"; });
  Redis client(server.address());
  CHECK(client.command({"GET", "name"}) == "fresh");
  server.say("+stale\r\n");
  CHECK(client.command({"GET", "name"}) == "fresh");
}

TEST_CASE("addresses") {
  const RedisAddress full = RedisAddress::parse(" Redis://me:a:b%2f@c?d@[::1]:7000/3 ");
  CHECK(Strings{full.user, full.password, full.database} == Strings{"me", "a:b/@c?d", "3"});
  CHECK(full.describe() == "Redis at [::1]:7000");
  CHECK(!full.tls);
  CHECK(RedisAddress::parse("valkey://word@localhost/").password == "word");

  const RedisAddress secure =
      RedisAddress::parse("rediss://:w@a:1,b/0?cacert=/c@d%26e&cert=f&key=/g&sni=h&timeout=1.5");
  CHECK(secure.describe() == "Redis at a:1,b:6379");
  CHECK(secure.timeout.count() == 1500);
  const TlsOptions tls = secure.tls.value_or(TlsOptions{});
  CHECK(Strings{secure.password, secure.database, tls.ca_file, tls.certificate_file, tls.key_file,
                tls.server_name} ==
        Strings{"w", "", "/c@d&e", std::filesystem::absolute("f"), "/g", "h"});

  CHECK(RedisAddress::parse("redis://localhost/3/\n").database == "3");

  // As redis-py takes them.
  const RedisAddress python = RedisAddress::parse(
      "rediss://a/1?db=2&username=me&password=w@b&socket_timeout=2&ssl_cert_reqs=CERT_REQUIRED&"
      "ssl_check_hostname=True&ssl_ca_certs=/c&ssl_certfile=/d&ssl_keyfile=/e");
  const TlsOptions files = python.tls.value_or(TlsOptions{});
  CHECK(Strings{python.describe(), python.database, python.user, python.password, files.ca_file,
                files.certificate_file,
                files.key_file} == Strings{"Redis at a:6379", "2", "me", "w@b", "/c", "/d", "/e"});
  CHECK(python.timeout.count() == 2000);
  CHECK(RedisAddress::parse("redis://me@a?password=w").user == "me");

  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"localhost:6379", "does not start with"},
      {"redis://", "has no host"},
      {"redis://localhost:0", "has a port"},
      {"redis://:hunter", "has a port"},
      {"redis://:hunter:6379", "has a host"},
      {"redis://localhost/hunter", "has a database"},
      {"redis://localhost?pass=hunter", "none of cacert, cert"},
      {"redis://localhost?protocol=3&username=a@hunter", "none of cacert, cert"},
      {"rediss://localhost?ssl_password=a@hunter", "none of cacert, cert"},
      {"rediss://localhost?ssl_cert_reqs=none", "which primjit always does"},
      {"rediss://localhost?ssl_check_hostname=false", "which primjit always does"},
      {"redis://localhost?hunter", "none of cacert, cert"},
      {"redis://localhost?cacert=hunter", "needs the scheme rediss://"},
      {"rediss://localhost?cacert=", "no value for 'cacert'"},
      {"rediss://localhost?key=hunter", "'key' without 'cert'"},
      {"rediss://localhost?sni=.hunter", "'sni'"},
      {"redis://localhost?timeout=0", "'timeout'"}};
  for (const auto& mistake : mistakes) {
    const std::string message = error_of([&] { RedisAddress::parse(mistake.first); }).what();
    CHECK_HAS(message, mistake.second);
    CHECK(!has(message, "hunter"));
  }
}

TEST_SUITE_END();

}  // namespace primjit::testing
