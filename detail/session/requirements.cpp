#include <runnel/session/requirements.hpp>

#include "names.hpp"
#include "startup.hpp"

namespace runnel::detail {

Requirements requirements_of(const Model& model, const Request& names, const SignatureDef* signature,
                             const KernelTable& kernels) {
  Requirements needs;
  const auto note = [&](const KernelEntry& kernel, DType type) { needs.ops[std::string(kernel.op.name)].insert(type); };
  DryRun session(model, kernels, {.note_kernel = note});
  const Request request = resolve_names(model, signature, names);
  needs.missing_ops = session.missing_ops(request);
  needs.missing_dtypes = session.missing_dtypes(request);
  needs.status = status_of([&] { session.require_runnable(request); });
  return needs;
}

}  // namespace runnel::detail
