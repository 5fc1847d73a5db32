#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/core/tensor.hpp>
#include <runnel/detail/kernels/binding_internals.hpp>
#include <runnel/devices/stream.hpp>
#include <runnel/kernels/launch.hpp>

#include <concepts>
#include <string_view>

namespace runnel {

class AcceleratorBinding;

namespace detail {
inline const BindingInternals& internals(const AcceleratorBinding& op);
}  // namespace detail

/// The part of a `Binding` that only the kernels of an accelerator need.
///
/// Their operands and their scratch are in its memory, aligned to 256 bytes, and their `Launch` only queues work. That
/// work may be recorded once and replayed, unless the op is stateful or has an operand on the host. They pick types
/// with `runnel::dispatch`, since `Binding::dispatch` converts half precision on the host.
class AcceleratorBinding : public detail::NodeView {
 public:
  /// The device's stream. `S` is the type that the device made.
  template <std::derived_from<Stream> S>
  S& stream() const {
    return static_cast<S&>(erased_stream());
  }

  /// Return this for a dtype, a shape or an attribute that the kernel does not take. The node then goes to the CPU.
  Launch decline() {
    internals_.needs().declines = true;
    return {};
  }

  /// Says that an operand is in the host's memory, for the `Launch` itself to read or write. Strings and handles always
  /// are.
  void input_on_host(int input) { internals_.place_port(input, nullptr); }
  void output_on_host(int output) { internals_.place_port(input_count() + output, nullptr); }

  /// A copy in the device's memory, for the `Launch` to hold.
  Tensor upload(const Tensor& tensor) const;
  /// What `arrange` makes of an input that is the same in every run, in the device's memory; else no tensor. It is made
  /// once for each `layout` and device.
  Tensor uploaded(int input, std::string_view layout, FunctionRef<Tensor(const Tensor&)> arrange) const;

 protected:
  explicit AcceleratorBinding(const detail::BindingInternals& internals)
      : NodeView(internals.operands()), internals_(internals) {}

  detail::BindingInternals internals_;

 private:
  friend const detail::BindingInternals& detail::internals(const AcceleratorBinding& op);

  Stream& erased_stream() const;
};

inline const detail::BindingInternals& detail::internals(const AcceleratorBinding& op) { return op.internals_; }

}  // namespace runnel
