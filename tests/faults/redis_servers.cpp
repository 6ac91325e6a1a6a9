#include "tests/faults/redis_servers.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>

#include "cache/redis/slots.hpp"
#include "runtime/engine/engine.hpp"
#include "support/text.hpp"

namespace primjit::testing {

using namespace detail;

namespace {

constexpr std::size_t last_shard = 2;

std::string free_port() {
  return bind_to_loopback(Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
}

void append(Strings& to, const Strings& more) { to.insert(to.end(), more.begin(), more.end()); }

std::size_t first_slot_of(std::size_t shard) { return shard * slot_count / 3; }

}  // namespace

std::string bind_to_loopback(const Descriptor& socket) {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  REQUIRE(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  return std::to_string(ntohs(address.sin_port));
}

Strings documented_acl() {
  const std::string page = read_file(docs_file("remote.md"));
  const std::size_t start = page.find("ACL SETUSER primjit");
  REQUIRE(start != std::string::npos);
  const std::string line = page.substr(start, page.find('\n', start) - start);
  Strings words;
  for (const std::string_view word : split(line, ' '))
    words.emplace_back(word == ">PASSWORD" ? ">p@ssword" : word);
  return words;
}

void run_openssl(Strings arguments) {
  arguments.insert(arguments.begin(), "openssl");
  const Finished finished = run_to_end({std::move(arguments)});
  REQUIRE_MESSAGE(finished.status == 0, finished.errors);
}

std::string make_certificate(const Sandbox& sandbox, const std::string& name,
                             const std::string& issuer, const std::string& names) {
  Strings command{"req", "-x509", "-newkey", "ec", "-noenc", "-subj", "/O=" + name};
  append(command, {"-pkeyopt", "ec_paramgen_curve:P-256", "-out", sandbox.path(name + ".pem"),
                   "-keyout", sandbox.path(name + ".key")});
  if (!issuer.empty())
    append(command,
           {"-CA", sandbox.path(issuer + ".pem"), "-CAkey", sandbox.path(issuer + ".key")});
  if (!names.empty()) append(command, {"-addext", "subjectAltName=" + names});
  run_openssl(command);
  return sandbox.path(name + ".pem");
}

RedisServer::RedisServer(const Sandbox& sandbox, const ServerOptions& options) {
  const bool secure = !options.certified_for.empty();
  if (secure && !std::filesystem::exists(sandbox.path("ca.pem"))) {
    make_certificate(sandbox, "ca");
    make_certificate(sandbox, "client", "ca");
  }
  // Another program may take a port before the server does.
  for (int tries = 0; pid < 0; ++tries) {
    port = free_port();
    bus_port = free_port();
    const std::string log = sandbox.write(port + ".log", "");
    Strings command{options.program, "--bind", "127.0.0.1", "--save", "", "--logfile", log};
    append(command, {"--dir", sandbox.path(""), "--requirepass", "admin", "--masterauth", "admin"});
    append(command, {"--cluster-config-file", port + ".conf", "--cluster-port", bus_port});
    append(command, {"--dbfilename", port + ".rdb", "--port", secure ? "0" : port});
    if (secure) {
      append(command,
             {"--tls-port", port, "--tls-ca-cert-file", sandbox.path("ca.pem"), "--tls-cert-file",
              make_certificate(sandbox, port, "ca", options.certified_for), "--tls-key-file",
              sandbox.path(port + ".key"), "--tls-cluster", "yes", "--tls-replication", "yes"});
    }
    append(command, options.settings);
    pid = spawn({command});
    const auto says = [&](const char* text) { return has(read_file(log), text); };
    eventually([&] { return says("Ready to accept") || says("already in use"); });
    if (!says("Ready to accept")) kill();
    REQUIRE_MESSAGE((pid >= 0 || tries < 3), read_file(log));
  }

  address_ = {.seeds = {{"127.0.0.1", std::stoi(port)}},
              .password = "admin",
              .timeout = std::chrono::seconds(60)};
  if (secure) {
    const std::string_view first_name = split(options.certified_for, ',')[0];
    address_.tls = {sandbox.path("ca.pem"), sandbox.path("client.pem"), sandbox.path("client.key"),
                    std::string(first_name.substr(first_name.find(':') + 1))};
  }
  try {
    if (secure) tls_.emplace(*address_.tls);
    connection_.emplace(address_, address_.seeds[0], resolver_, tls_ ? &*tls_ : nullptr);
    run(documented_acl());
  } catch (...) {
    kill();
    throw;
  }
}

RedisReply RedisServer::ask(const Strings& command) {
  return connection_->exchange({command.begin(), command.end()});
}

std::string RedisServer::run(const Strings& command) {
  const RedisReply reply = ask(command);
  CHECK_MESSAGE(!reply.is_error, join(command, " "), ": ", reply.text.value_or(""));
  return reply.text.value_or("");
}

void RedisServer::kill() {
  if (pid < 0) return;
  ::kill(pid, SIGKILL);
  wait_for(std::exchange(pid, -1));
}

std::string Fleet::url_of(const RedisServer& server, const std::string& rest,
                          const std::string& start) {
  return std::string(start).insert(start.find("//") + 2, "primjit:p%40ssword@") + ':' +
         server.port + rest;
}

Strings Fleet::new_machine(const std::string& secret) {
  return {"PRIMJIT_CACHE_DIR=" + config().cache_dir, "PRIMJIT_REMOTE=" + url,
          "PRIMJIT_REMOTE_SECRET=" + secret};
}

Config Fleet::config() {
  return {.cache_dir = path("machine" + std::to_string(++machines)),
          .remote = url,
          .remote_secret = "our secret"};
}

std::unique_ptr<Remote> Fleet::connect() const {
  return std::make_unique<Remote>(url, "our secret", std::chrono::seconds(600),
                                  [](std::string_view fault) { FAIL_CHECK(fault); });
}

std::string Fleet::diagnosis() const {
  std::string text;
  try {
    text = connect()->examine();
  } catch (const Error& error) {
    text = error.what();
  }
  CHECK_MESSAGE(!has(text, "ssword@"), text);
  CHECK_MESSAGE(!has(text, "p@ss"), text);
  return text;
}

std::string Fleet::name_of(Type type) const {
  Engine engine({.cache_dir = path("names")});
  return remote_name_of({engine.job_for(Request(Reduce{.type = type}).json(), Target("cpu")).key,
                         engine.tiers().fingerprint(Target("cpu")).value_or(Digest{})});
}

RedisCluster::RedisCluster(const Sandbox& sandbox, ServerOptions options)
    : sandbox_(sandbox), options_(std::move(options)) {
  // The tests say when a node has failed, however busy the machine is.
  append(options_.settings, {"--cluster-enabled", "yes", "--cluster-node-timeout", "120000",
                             "--repl-diskless-sync-delay", "0", "--hz", "50"});
  for (std::size_t shard = 0; shard <= last_shard; ++shard) {
    RedisServer& node = *nodes_.emplace_back(std::make_unique<RedisServer>(sandbox_, options_));
    node.run({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(shard + 1)});
    node.run({"CLUSTER", "ADDSLOTSRANGE", std::to_string(first_slot_of(shard)),
              std::to_string(first_slot_of(shard + 1) - 1)});
    introduce(node);
  }
  await_on_all(
      [](RedisServer& node) { return has(node.run({"CLUSTER", "INFO"}), "cluster_state:ok"); });
}

void RedisCluster::introduce(RedisServer& node) {
  for (const auto& other : nodes_) {
    if (other.get() != &node)
      node.run({"CLUSTER", "MEET", "127.0.0.1", other->port, other->bus_port});
  }
}

void RedisCluster::await_on_all(const std::function<bool(RedisServer&)>& condition) {
  for (const auto& node : nodes_) REQUIRE(eventually([&] { return condition(*node); }));
}

std::size_t RedisCluster::shard_of(const std::string& name) {
  std::size_t shard = last_shard;
  while (slot_of(name) < first_slot_of(shard)) --shard;
  return shard;
}

RedisServer& RedisCluster::add_replica(std::size_t shard) {
  RedisServer& replica = *nodes_.emplace_back(std::make_unique<RedisServer>(sandbox_, options_));
  introduce(replica);
  const std::string primary = nodes_[shard]->run({"CLUSTER", "MYID"});
  REQUIRE(eventually([&] { return !replica.ask({"CLUSTER", "REPLICATE", primary}).is_error; }));
  REQUIRE(eventually([&] { return has(replica.run({"INFO"}), "master_link_status:up"); }));
  const std::string id = replica.run({"CLUSTER", "MYID"});
  await_on_all([&](RedisServer& node) { return has(node.run({"CLUSTER", "NODES"}), id); });
  return replica;
}

void RedisCluster::start_move(const std::string& name) {
  if (shard_of(name) == last_shard || moved_.contains(slot_of(name))) return;
  RedisServer& from = *nodes_[shard_of(name)];
  RedisServer& to = *nodes_[last_shard];
  const std::string slot = std::to_string(slot_of(name));
  to.run({"CLUSTER", "SETSLOT", slot, "IMPORTING", from.run({"CLUSTER", "MYID"})});
  from.run({"CLUSTER", "SETSLOT", slot, "MIGRATING", to.run({"CLUSTER", "MYID"})});
  for (const RedisReply& key : from.ask({"CLUSTER", "GETKEYSINSLOT", slot, "100"}).items)
    from.run(
        {"MIGRATE", "127.0.0.1", to.port, key.text.value_or(""), "0", "60000", "AUTH", "admin"});
}

void RedisCluster::finish_move(const std::string& name) {
  if (shard_of(name) == last_shard || !moved_.insert(slot_of(name)).second) return;
  const std::string owner = nodes_[last_shard]->run({"CLUSTER", "MYID"});
  for (const std::size_t shard : {last_shard, shard_of(name), 1 - shard_of(name)})
    nodes_[shard]->run({"CLUSTER", "SETSLOT", std::to_string(slot_of(name)), "NODE", owner});
}

Entry numbered_entry(int number) {
  const std::string text = std::to_string(number);
  return {.key = Digest::of(text), .blob = "the content of " + text};
}

std::string remote_name_of(const Entry& entry) {
  return "primjit:1:" + entry.key.hex() + ":" + entry.compiler.hex();
}

bool is_served(Remote& remote, const Entry& entry) {
  const std::optional<Entry> found = remote.find(entry.key, entry.compiler);
  return found && found->blob == entry.blob;
}

}  // namespace primjit::testing
