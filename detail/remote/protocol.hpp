#pragma once

// The field numbers of the master service's messages, from TensorFlow's master.proto and the files that it imports.

#include <cstdint>
#include <string>
#include <string_view>

namespace runnel::detail::rpc {

inline constexpr std::string_view service_path = "/tensorflow.MasterService/";
inline std::string path_of(std::string_view method) { return std::string(service_path).append(method); }

namespace field {

/// The field has this number in every request that names a session, and in the reply that makes one.
inline constexpr std::uint32_t session_handle = 1;

// clang-format off
/// `needs_sharing` is Runnel's own. TensorFlow's server always shares, and skips a field that it does not know.
struct CreateRequest { enum : std::uint8_t { graph_def = 1, config, target, needs_sharing = 200 }; };
struct CreateReply { enum : std::uint8_t { graph_version = 2 }; };
struct ExtendRequest { enum : std::uint8_t { graph_def = 2, current_graph_version }; };
struct ExtendReply { enum : std::uint8_t { new_graph_version = 4 }; };
struct SetupRequest { enum : std::uint8_t { feed = 2, fetch, target }; };
struct SetupReply { enum : std::uint8_t { partial_run_handle = 1 }; };
struct StepRequest {
  enum : std::uint8_t { feed = 2, fetch, target, options, partial_run_handle, store_errors_in_response_body, request_id };
};
struct StepReply { enum : std::uint8_t { tensor = 1, metadata, status_code, status_error_message }; };
struct ResetRequest { enum : std::uint8_t { container = 1 }; };
struct DevicesReply { enum : std::uint8_t { local_device = 1, remote_device }; };
struct MakeCallableRequest { enum : std::uint8_t { options = 2 }; };
struct MakeCallableReply { enum : std::uint8_t { handle = 1 }; };
/// The requests of RunCallable and of ReleaseCallable number their fields alike.
struct CallableRequest { enum : std::uint8_t { handle = 2, feed, request_id }; };
struct CallableReply { enum : std::uint8_t { fetch = 1, metadata }; };

struct CallableOptions {
  enum : std::uint8_t { feed = 1, fetch, target, run_options, tensor_connection, feed_devices, fetch_devices };
};
struct Config {
  enum : std::uint8_t {
    allow_soft_placement = 7, use_per_session_threads = 9, graph_options, operation_timeout_in_ms,
    session_inter_op_thread_pool, cluster_def = 14, isolate_session_state
  };
};
struct GraphOptions { enum : std::uint8_t { optimizer_options = 3, rewrite_options = 10 }; };
struct OptimizerOptions { enum : std::uint8_t { opt_level = 3 }; };
struct RewriterConfig { enum : std::uint8_t { disable_meta_optimizer = 19 }; };
struct RunOptions { enum : std::uint8_t { trace_level = 1, timeout_in_ms, output_partition_graphs = 5 }; };
struct RunMetadata { enum : std::uint8_t { step_stats = 1, partition_graphs = 3 }; };
struct StepStats { enum : std::uint8_t { dev_stats = 1 }; };
struct DeviceStats { enum : std::uint8_t { device = 1, node_stats }; };
struct NodeStats {
  enum : std::uint8_t {
    node_name = 1, all_start_micros, op_end_rel_micros = 4, all_end_rel_micros, timeline_label = 8, scheduled_micros,
    thread_id, all_start_nanos = 13, op_end_rel_nanos = 15, all_end_rel_nanos, scheduled_nanos
  };
};
struct Device { enum : std::uint8_t { name = 1, device_type }; };
struct NamedTensor { enum : std::uint8_t { name = 1, tensor }; };
// clang-format on

}  // namespace field
}  // namespace runnel::detail::rpc
