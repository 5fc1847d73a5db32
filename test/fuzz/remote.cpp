// The target for all that the other end of a connection can send. It opens no socket.

#include "../../detail/remote/master.hpp"
#include "../../detail/remote/messages.hpp"
#include "../../detail/remote/protocol.hpp"
#include "../../detail/remote/responder.hpp"
#include "session.hpp"
#include "target.hpp"

#include <runnel/testing/graphs.hpp>

#include <array>

namespace runnel::fuzz {
namespace {

namespace rpc = detail::rpc;
using detail::MessageWriter;

/// An input is a message. Its first fields are requests for these methods, and the others are of `Other`.
constexpr std::array methods = {"CreateSession", "ExtendSession", "PartialRunSetup", "RunStep",      "ListDevices",
                                "MakeCallable",  "RunCallable",   "ReleaseCallable", "CloseSession", "Reset"};
struct Other {
  enum : std::uint8_t { connection = methods.size() + 1, metadata, header };
};

std::string flattened(rpc::Rope rope) {
  std::vector<std::uint8_t> bytes(rope.size());
  rope.take(bytes);
  return {bytes.begin(), bytes.end()};
}

std::string call(rpc::Master& master, std::string_view path, std::string_view request) {
  return flattened(master.call(rpc::Master::method_at(path), request, {}));
}

void serve_connection(rpc::Master& master, std::string_view bytes) {
  const std::shared_ptr<rpc::BufferBudget> budget(
      new rpc::BufferBudget{limits.total_bytes, std::make_shared<std::atomic<std::size_t>>(0)});
  rpc::Responder responder(limits.tensor_bytes, budget, std::nullopt);
  responder.receive("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
  responder.receive(bytes);
  for (const auto& asked : responder.take_received_calls()) {
    rpc::Response answer;
    answer.status = detail::status_of(
        [&] { answer.message = rpc::Rope(call(master, asked.second->path, asked.second->request.message())); });
    responder.answer(asked.first, std::move(answer));
  }
  responder.refuse_late_calls();
  while (!responder.output().empty()) {
  }
}

/// As a client does with a reply.
void read_metadata(std::string_view metadata) {
  Trace trace(16);
  rpc::reading("the reply", Code::internal, [&] {
    rpc::read_step_stats(metadata, rpc::now(), trace);
    rpc::read_partition_graphs(metadata);
  });
  trace.events();
}

void receive_messages(std::string_view input) {
  const auto make_session = [](const Model& model, Options options) {
    options.timeout = timeout;
    return Session<SingleThreadedCpu, InlineExecutor, test::FewKernels>(model, options);
  };
  rpc::Master master(make_session, {.limits = limits, .max_message_bytes = limits.tensor_bytes});
  std::vector<std::pair<std::uint32_t, std::string_view>> parts;
  rpc::reading("the input", Code::invalid_argument, [&] {
    for (detail::Message message(input); message.next();) {
      const std::uint32_t field = message.field();
      parts.emplace_back(field, message.bytes());
    }
  });
  std::string handle;  // as a field, which overrides the one in a request
  for (const auto& [field, bytes] : parts) {
    attempt([&] {
      if (field == 1) {
        handle = call(master, rpc::path_of(methods[0]), bytes);
      } else if (field <= methods.size()) {
        call(master, rpc::path_of(methods.at(field - 1)), std::string(bytes) + handle);
      } else if (field == Other::connection) {
        serve_connection(master, bytes);
      } else if (field == Other::metadata) {
        read_metadata(bytes);
      } else {
        rpc::encode_status_message(rpc::as_utf8(rpc::decode_status_message(bytes)));
        rpc::decode_timeout(bytes);
      }
    });
  }
}

std::string frame(char type, char flags, char stream, const std::string& payload) {
  return std::string{
             0,     static_cast<char>(payload.size() >> 8U), static_cast<char>(payload.size()), type, flags, 0, 0, 0,
             stream} +
         payload;
}

/// SETTINGS, HEADERS and DATA.
std::string frames_of_call(const std::string& request) {
  std::string headers;
  for (const auto& [name, value] : std::map<std::string, std::string>{{":method", "POST"},
                                                                      {":scheme", "http"},
                                                                      {":path", rpc::path_of(methods[0])},
                                                                      {":authority", "a"},
                                                                      {"content-type", "application/grpc"},
                                                                      {"grpc-timeout", "5S"}}) {
    headers.append({0, static_cast<char>(name.size())})
        .append(name)
        .append({static_cast<char>(value.size())})
        .append(value);
  }
  return frame(4, 0, 0, "") + frame(1, 4, 1, headers) +
         frame(0, 1, 1, flattened(rpc::Rope(request).framed(limits.tensor_bytes, "it")));
}

Seeds remote_seeds() {
  const Graph graph = testing::graph_of({testing::placeholder("x"), {"y", "Neg", {"x"}}});
  const Tensor x = Tensor::of<float>({2}, {1, 2});
  const std::string options = rpc::write_run_options({.timeout = timeout});
  const std::string create =
      MessageWriter().bytes(1, serialize_graph_def(graph)).bytes(2, rpc::write_config({})).finish();
  const auto step = [&] {
    return MessageWriter().bytes(2, flattened(rpc::write_named_tensor("x", x))).bytes(3, "y").finish();
  };
  const std::string traced = MessageWriter()
                                 .bytes(5, MessageWriter().integer(1, 3).integer(5, 1).finish())
                                 .integer(7, 1)
                                 .integer(8, 9)
                                 .finish();
  const std::string names = MessageWriter().bytes(1, "x").bytes(2, "y").bytes(4, options).finish();
  const std::string opened = MessageWriter().bytes(1, create).finish();

  RunMetadata metadata;
  FuzzedSession(Model(graph)).run({{"x", x}}, {"y"}, {}, {.metadata = &metadata, .output_partition_graphs = true});
  return {
      opened + MessageWriter().bytes(4, step() + traced).bytes(5, "").bytes(9, "").bytes(10, "").finish(),
      opened +
          MessageWriter()
              .bytes(2,
                     MessageWriter().bytes(2, serialize_graph_def(testing::graph_of({{"z", "Relu", {"y"}}}))).finish())
              .finish(),
      opened + MessageWriter()
                   .bytes(3, MessageWriter().bytes(2, "x").bytes(3, "y").finish())
                   .bytes(4, step() + MessageWriter().bytes(6, "0").finish())
                   .finish(),
      opened + MessageWriter()
                   .bytes(6, MessageWriter().bytes(2, names).finish())
                   .bytes(7, MessageWriter().bytes(3, flattened(rpc::write_tensor(x))).finish())
                   .bytes(8, "")
                   .finish(),
      MessageWriter().bytes(Other::connection, frames_of_call(create)).finish(),
      MessageWriter()
          .bytes(Other::metadata, rpc::write_metadata(metadata, "/job:localhost/replica:0/task:0/device:CPU:0"))
          .finish(),
      MessageWriter().bytes(Other::header, "99999999H").bytes(Other::header, "a%20%e2%82%ac").finish()};
}

}  // namespace

void add_remote_targets(std::vector<Target>& targets) {
  targets.push_back({"grpc", &receive_messages, &remote_seeds, &mutate_message});
}

}  // namespace runnel::fuzz
