#include "weight.hpp"

#include "weight_part.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace runnel::detail {

bool Weight::is_large(const Tensor& tensor) {
  constexpr std::size_t least_bytes = std::size_t{16} << 10U;
  return dtypes::numbers.contains(storage_dtype(tensor.dtype())) && tensor.byte_size() >= least_bytes;
}

Tensor Weight::wrap(const Tensor& tensor) {
  require(tensor.is_on_host(), "a constant must be in the host's memory");
  if (!is_large(tensor) || tensor.body().borrowed || tensor.body().weight) return tensor;
  const std::shared_ptr<Tensor::Body> body = Tensor::make_body(tensor.dtype(), tensor.shape());
  body->writable = tensor.body().writable;
  body->weight = std::make_shared<Weight>(tensor);
  return Tensor(body);
}

Tensor Weight::held_narrow(NarrowWeight narrow, const Shape& shape, MemoryBudget budget) {
  const std::shared_ptr<Tensor::Body> body = Tensor::make_body(DType::float32, shape);
  Weight& weight = *(body->weight = std::make_shared<Weight>(narrow.source));
  body->writable = false;
  weight.dtype_ = DType::float32;
  weight.packed_ = std::exchange(weight.raw_, {});
  weight.narrow_ = std::make_shared<const NarrowWeight>(std::move(narrow));
  weight.budget_ = std::move(budget);
  weight.unpack_ = [form = weight.narrow_](const Tensor& source, Tensor& floats) {
    read(source, [&](const Tensor& elements) {
      form->widen(elements.data(), 0, floats.size(), floats.mutable_values<float>().data());
    });
  };
  return Tensor(body);
}

const void* Weight::identity(const Tensor& tensor) {
  return tensor.body().weight ? tensor.body().weight.get() : tensor.data();
}

void Weight::read(const Tensor& tensor, FunctionRef<void(const Tensor&)> reader) {
  Weight* weight = tensor.body().weight.get();
  if (weight == nullptr) {
    reader(tensor);
    return;
  }
  const std::scoped_lock lock(weight->mutex_);
  reader(weight->elements().reinterpreted(tensor.dtype()).reshaped(tensor.shape()));
}

Tensor Weight::packed(const Tensor& tensor, const std::string& layout, Pack pack) {
  Weight* weight = tensor.body().weight.get();
  if (weight == nullptr) return pack(tensor).tensor;
  const std::scoped_lock lock(weight->mutex_);
  if (weight->packed_ && weight->layout_ == layout) return weight->packed_;
  auto [packed, unpack] = pack(weight->elements().reinterpreted(tensor.dtype()).reshaped(tensor.shape()));
  if (!unpack || weight->packed_ || weight->lasting_ != nullptr) return packed;
  weight->layout_ = layout;
  weight->unpack_ = std::move(unpack);
  weight->packed_ = weight->in_place_of_elements(std::move(packed));
  weight->raw_ = Tensor();
  weight->parts_ = nullptr;
  return weight->packed_;
}

Tensor Weight::rounded(const Tensor& tensor, const std::string& layout, FunctionRef<Tensor(const Tensor&)> round,
                       bool replaces) {
  Weight* weight = of(tensor);
  if (weight == nullptr) return round(tensor);
  const std::scoped_lock lock(weight->mutex_);
  if (weight->packed_ && weight->layout_ == layout) return weight->packed_;

  Tensor result = round(weight->elements().reshaped(tensor.shape()));
  if (!result || !replaces || !weight->raw_ || weight->lasting_ != nullptr) return result;
  weight->layout_ = layout;
  weight->unpack_ = [](const Tensor& stand_in, Tensor& whole) {
    read(stand_in,
         [&](const Tensor& elements) { std::memcpy(whole.mutable_data(), elements.data(), whole.byte_size()); });
  };
  weight->raw_ = Tensor();
  weight->parts_ = nullptr;
  return weight->packed_ = result;
}

void Weight::add_part(const Tensor& tensor, WeightPart part) {
  Weight* weight = of(tensor);
  if (weight == nullptr) return;
  const std::scoped_lock lock(weight->mutex_);
  std::vector<WeightPart> all = parts(tensor);
  const auto overlaps = [&](const WeightPart& other) { return other.overlaps(part); };
  if (weight->packed_ || weight->lasting_ != nullptr || all.size() == most_parts ||
      std::ranges::any_of(all, overlaps)) {
    return;
  }
  all.push_back(std::move(part));
  Index covered = 0;
  for (const WeightPart& each : all) covered += Shape(each.sizes).size();
  weight->parts_ = std::make_shared<const std::vector<WeightPart>>(std::move(all));
  if (covered < tensor.size()) return;
  weight->unpack_ = [parts = weight->parts_](const Tensor& /*first holder*/, Tensor& whole) {
    for (const WeightPart& each : *parts) {
      const StridedCopy copy(whole.dtype(), each.sizes, each.in_holder, each.in_whole());
      read(each.holder, [&](const Tensor& elements) { copy(elements.data(), whole.mutable_data()); });
    }
  };
  weight->packed_ = weight->parts_->front().holder;
  weight->raw_ = Tensor();
}

std::vector<WeightPart> Weight::parts(const Tensor& tensor) {
  Weight* weight = of(tensor);
  if (weight == nullptr) return {};
  const std::scoped_lock lock(weight->mutex_);
  return weight->parts_ ? *weight->parts_ : std::vector<WeightPart>();
}

void* Weight::lasting_data() {
  if (void* data = lasting_.load(std::memory_order_acquire)) return data;
  const std::scoped_lock lock(mutex_);
  raw_ = elements();
  packed_ = Tensor();  // the caller may write to the elements
  unpack_ = nullptr;
  rows_ = nullptr;
  parts_ = nullptr;
  return lasting_ = raw_.body().data;
}

Tensor Weight::elements() const {
  if (raw_) return raw_;
  Tensor tensor = budget_.uninitialized(dtype_, shape_);
  unpack_(packed_, tensor);
  return tensor;
}

/// Copying into the old memory is several times faster than touching new pages for each weight, and leaves no holes in
/// the heap.
Tensor Weight::in_place_of_elements(Tensor packed) {
  const Buffer& old = raw_.body().bytes;
  if (raw_.body_.use_count() > 1 || !same_storage(packed.dtype(), dtype_) || old.size() != packed.byte_size())
    return packed;
  Tensor reused = raw_.reinterpreted(packed.dtype())
                      .reshaped(packed.shape());  // this can fail, so it comes before the elements are overwritten
  std::memcpy(old.data(), packed.data(), old.size());
  return reused;
}

// It never changes, and so needs no lock.
std::shared_ptr<const NarrowWeight> narrow_form(const Tensor& constant) {
  const Weight* weight = Weight::of(constant);
  return weight != nullptr ? weight->narrow_ : nullptr;
}

void offer_packed_rows(const Tensor& weight, const Tensor& packed, FunctionRef<PackedRows()> make) {
  Weight* held = Weight::of(weight);
  if (held == nullptr) return;
  const std::scoped_lock lock(held->mutex_);
  if (held->rows_ || !held->packed_ || Weight::identity(held->packed_) != Weight::identity(packed)) return;
  held->rows_ = std::make_shared<const PackedRows>(make());
}

std::shared_ptr<const PackedRows> packed_rows(const Tensor& weight) {
  Weight* held = Weight::of(weight);
  if (held == nullptr) return nullptr;
  const std::scoped_lock lock(held->mutex_);
  return held->rows_;
}

}  // namespace runnel::detail
