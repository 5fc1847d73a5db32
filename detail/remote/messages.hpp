#pragma once

// The parts of requests and replies that one side writes and the other reads.

#include "../formats/load_budget.hpp"
#include "../formats/protobuf/message.hpp"
#include "../formats/protobuf/message_writer.hpp"
#include "framing.hpp"
#include "protocol.hpp"

#include <runnel/executors/request.hpp>
#include <runnel/executors/run_options.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail::rpc {

/// Calls `read`, and turns protozero's exceptions into errors with that code. `what` is like "the request".
void reading(std::string_view what, Code code, FunctionRef<void()> read);

std::vector<std::string> strings_field(std::string_view bytes, std::uint32_t field);

/// The feeds are in the field `first`, and the fetches and the targets in the next two.
void write_names(MessageWriter& writer, std::uint32_t first, const Request& names);
Request read_names(std::string_view bytes, std::uint32_t first);

Rope write_tensor(const Tensor& tensor);
Rope write_named_tensor(std::string_view name, const Tensor& tensor);

/// Reads the tensors of one message. A tensor may list only its first elements and still be huge, so their total
/// size has a limit.
class TensorReader {
 public:
  explicit TensorReader(std::size_t limit) : limit_(limit), budget_({.repeated_bytes = limit}) {}

  Tensor read(std::string_view bytes, std::string_view name);
  Feed read_named(std::string_view bytes);

 private:
  std::size_t limit_;
  LoadBudget budget_;
};

/// What a ConfigProto says that matters here.
struct Config {
  Options options;
  bool isolated = false;
};
std::string write_config(const Config& config);
Config read_config(std::string_view bytes);

/// It asks the server for a trace only if the run has somewhere to put one.
std::string write_run_options(const RunOptions& options);
RunOptions read_run_options(std::string_view bytes);

/// The RunMetadata message of a run that has just ended. `host` is the whole name of the session's CPU.
std::string write_metadata(const RunMetadata& metadata, std::string_view host);
/// Adds its steps to the trace, in the middle of the time since `start`: the server's clock is not ours.
void read_step_stats(std::string_view metadata, Time start, Trace& trace);
std::vector<Graph> read_partition_graphs(std::string_view metadata);

/// Protobuf's readers refuse a whole message for one string that is not UTF-8.
std::string as_utf8(std::string_view text);

}  // namespace runnel::detail::rpc
