// Eager contexts, and the handles of tensors.

#include "eager_context.hpp"

#include "protos.hpp"
#include "tensor.hpp"

using namespace runnel;
using namespace runnel::libtensorflow;

struct TFE_ContextOptions {
  Config config;
  TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT;
};

namespace {

bool is_imported(const TF_Graph& library, std::string_view function) {
  const std::scoped_lock lock(library.mutex);
  const auto entry = library.functions.find(function);
  return entry == library.functions.end() || entry->second.function.origin == Origin::imported;
}

void add_function(TFE_Context* context, const TF_Function& function) {
  GraphEdit edit(given(context, "the context").library.get());
  edit.add(function);
  Graph more;
  more.share_function(context->library->functions.at(function.function->name).function.function);
  context->runtime.session().extend(more);
  edit.commit();
}

const Tensor& tensor_of(const TFE_TensorHandle* handle) { return given(handle, "the handle").value; }

}  // namespace

TFE_Context::TFE_Context(const Config& config, TFE_ContextDevicePlacementPolicy its_policy)
    : policy(its_policy), runtime(Model(Graph()), config, [this](const FileUse& use) {
        if (!use.function.empty() && is_imported(*library, use.function)) files.check(use);
      }) {}

const OpSchema& TFE_Context::schema_of(std::string_view op) const {
  if (const OpSchema* schema = registered_schema(op)) return *schema;
  const std::scoped_lock lock(library->mutex);
  const OpSchema* schema = library->schema_of(op);
  if (schema == nullptr) refuse_unknown_op(op, Code::not_found);
  return *schema;
}

std::shared_ptr<const TFE_Context::PlannedOp> TFE_Context::find(const std::string& key) const {
  const std::shared_lock lock(mutex_);
  const auto entry = ops_.find(key);
  return entry != ops_.end() ? entry->second : nullptr;
}

std::shared_ptr<const TFE_Context::PlannedOp> TFE_Context::plan(const std::string& key, const OpSchema& schema,
                                                                Node node, std::span<const DType> inputs) {
  std::size_t output_count = 0;
  try {
    output_count = complete_attributes(schema, inputs, node.attributes).outputs.size();
  } catch (...) {
    detail::rethrow_in("the op " + quote(schema.name));
  }
  const bool feeds_paths = [&] {
    const std::scoped_lock lock(library->mutex);
    return !library->functions.empty() && may_use_files(node, library->core);
  }();
  const auto planned = std::make_shared<const PlannedOp>(
      PlannedOp{runtime.session().eager_op(node, inputs, output_count), output_count, schema.is_stateful, feeds_paths});

  constexpr std::size_t bytes_of_a_plan = 16 << 10;
  constexpr std::size_t most_bytes = 64 << 20;
  const std::scoped_lock lock(mutex_);
  if (!schema.is_stateful && (droppable_bytes_ += bytes_of_a_plan + key.size()) > most_bytes) {
    std::erase_if(ops_, [](const auto& entry) { return !entry.second->is_stateful; });
    droppable_bytes_ = 0;
  }
  // If another thread has planned the same op meanwhile, both use that one, and so share its state.
  return ops_.try_emplace(key, planned).first->second;
}

void TFE_Context::forget_ops() {
  const std::scoped_lock lock(mutex_);
  ops_.clear();
  droppable_bytes_ = 0;
}

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }
void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* /*options*/, unsigned char /*enable*/) {}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t proto_len, TF_Status* status) {
  guarded(status, [&] { given(options, "the context's options").config = Config::parse(proto, proto_len); });
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options, TFE_ContextDevicePlacementPolicy policy) {
  options->policy = policy;
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* opts, TF_Status* status) {
  return guarded(status, [&] {
    const TFE_ContextOptions& options = given(opts, "the context's options");
    return new TFE_Context(options.config, options.policy);
  });
}

void TFE_DeleteContext(TFE_Context* ctx) { delete ctx; }
void TFE_ContextClearCaches(TFE_Context* ctx) { ctx->forget_ops(); }
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* ctx) { return ctx->policy; }
void TFE_ContextEnableRunMetadata(TFE_Context* /*ctx*/) {}
void TFE_ContextDisableRunMetadata(TFE_Context* /*ctx*/) {}
void TFE_ContextStartStep(TFE_Context* /*ctx*/) {}
void TFE_ContextEndStep(TFE_Context* /*ctx*/) {}

TF_DeviceList* TFE_ContextListDevices(TFE_Context* ctx, TF_Status* status) {
  return guarded(status, [&] { return new TF_DeviceList(given(ctx, "the context").runtime.devices()); });
}

void TFE_ContextAddFunction(TFE_Context* ctx, TF_Function* function, TF_Status* status) {
  guarded(status, [&] { add_function(ctx, given(function, "the function")); });
}

void TFE_ContextAddFunctionDef(TFE_Context* ctx, const char* serialized_function_def, size_t size, TF_Status* status) {
  guarded(status, [&] {
    add_function(ctx, {function_from_proto(given_bytes(serialized_function_def, size)), Origin::imported});
  });
}

unsigned char TFE_ContextHasFunction(TFE_Context* ctx, const char* name) {
  const std::scoped_lock lock(ctx->library->mutex);
  return ctx->library->functions.contains(given_text(name)) ? 1 : 0;
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* t, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle{value_of(t)}; });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* h) { delete h; }

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* h, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle{tensor_of(h)}; });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* h, TFE_Context* ctx, const char* device_name,
                                               TF_Status* status) {
  return guarded(status, [&] {
    const std::string_view name = given_text(device_name);
    require(given(ctx, "the context").runtime.has_device(name), "there is no device {}", quote(name));
    return new TFE_TensorHandle{tensor_of(h)};
  });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* h, TF_Status* status) {
  return guarded(status, [&] { return c_tensor(tensor_of(h)).release(); });
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* h) { return static_cast<TF_DataType>(h->value.dtype()); }

int TFE_TensorHandleNumDims(TFE_TensorHandle* h, TF_Status* status) {
  return guarded(status, -1, [&] { return tensor_of(h).shape().rank(); });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* h, TF_Status* status) {
  return guarded(status, Index{-1}, [&] { return tensor_of(h).size(); });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* h, int dim_index, TF_Status* status) {
  return guarded(status, Index{-1}, [&] {
    const Shape& shape = tensor_of(h).shape();
    require(dim_index >= 0 && dim_index < shape.rank(), "the shape {} has no dimension {}", shape, dim_index);
    return shape[dim_index];
  });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* h, TF_Status* status) {
  return guarded(status, [&] {
    tensor_of(h);
    return host_device;
  });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* h, TF_Status* status) {
  return TFE_TensorHandleDeviceName(h, status);
}
