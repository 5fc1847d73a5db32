#pragma once

// Exchanges between accelerators. The ops exist in every build, and run on devices that have `Collectives`.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

struct NcclOp : HasRole<Role::collective> {
  using passes = PassList<JoinRanks>;
  static constexpr bool stateful = true;
  static constexpr DTypeSet types = {DType::float16, DType::float32, DType::float64, DType::int32, DType::int64};

  static void infer(Inference& op) {
    require(op.input_count() > 0, "it has no input");
    if (op.has_attribute("reduction")) choice(op, "reduction", {"min", "max", "prod", "sum"});
    PartialShape shape = op.shape(0);
    for (int i = 1; i < op.input_count(); ++i) {
      require(compatible(shape, op.shape(i)), "one rank gives {}, and another {}", shape, op.shape(i));
      shape = merge_shapes(shape, op.shape(i));
    }
    for (int i = 0; i < op.output_count(); ++i) op.set_output(i, shape);
  }

  static void require_sum(auto& op) {
    if (const auto reduction = op.template attribute<std::string>("reduction"); reduction != "sum") {
      fail(Code::not_found, R"(it has a gradient only for "sum", not for {})", quote(reduction));
    }
  }
};

}  // namespace detail

namespace ops {

/// Each rank has one node of this op. The nodes with the same `shared_name` form one exchange, and a run must need them
/// all.
struct NcclAllReduce : detail::NcclOp, detail::HasRanks {
  static constexpr std::string_view name = "NcclAllReduce";
  static constexpr std::string_view signature = "input: T -> data: T";
  static constexpr detail::Ranks ranks{detail::Ranks::Kind::all_reduce, name, name};
  static void gradient(auto& op) {
    require_sum(op);
    Attributes attributes = op.attributes();
    attributes.set("shared_name", attributes.get<std::string>("shared_name") + "_grad");
    op.pass(0, op.make(name, {op.dy()}, attributes));
  }
};

/// Each input is one rank, on the device of the node that computes it. One of them must be on this node's own device.
struct NcclReduce : detail::NcclOp, detail::HasRanks {
  static constexpr std::string_view name = "NcclReduce";
  static constexpr std::string_view signature = "input: num_devices*T -> data: T";
  static constexpr detail::Ranks ranks{detail::Ranks::Kind::reduce, "_NcclReduceRecv", "_NcclReduceSend"};
  static void gradient(auto& op) {
    require_sum(op);
    const auto spread = op.make("NcclBroadcast", {op.dy()}, {{"shape", op.dy().shape()}});
    for (int i = 0; i < op.input_count(); ++i) op.pass(i, spread);
  }
};

/// The ranks are this node's device, and those of the nodes that read it.
struct NcclBroadcast : detail::NcclOp, detail::HasRanks {
  static constexpr std::string_view name = "NcclBroadcast";
  static constexpr std::string_view signature = "input: T -> output: T";
  static constexpr detail::Ranks ranks{detail::Ranks::Kind::broadcast, "_NcclBroadcastSend", "_NcclBroadcastRecv"};
  static void gradient(auto& op) {
    op.pass(0, op.make("NcclReduce", op.dy_parts(), {{"reduction", "sum"}}));  // each part is on its reader's device
  }
};

}  // namespace ops

namespace detail {

using NcclOps = OpList<ops::NcclAllReduce, ops::NcclReduce, ops::NcclBroadcast>;

}  // namespace detail
}  // namespace runnel
