// TensorFlow's file of cached elements: a checkpoint with a tensor for each component of each element.

#include "../files/model_files.hpp"
#include "../formats/tensorflow/checkpoint.hpp"

#include <runnel/detail/kernels/pipeline_access.hpp>

namespace runnel::detail {
namespace {

/// Spaces in front make the keys sort in the order of the elements, for as many as TensorFlow allows.
std::string key_in_cache(std::size_t element, std::size_t component, std::size_t components) {
  constexpr std::size_t element_digits = 7;
  const auto aligned = [](std::size_t number, std::size_t width) {
    const std::string digits = std::to_string(number);
    return std::string(width - std::min(width, digits.size()), ' ') + digits;
  };
  return aligned(element, element_digits) + '_' + aligned(component, std::to_string(components - 1).size());
}

bool has_cache_index(const Files& files, const std::string& prefix) try {
  files.open(index_path(prefix));
  return true;
} catch (const Error& error) {
  if (error.code() != Code::not_found) throw;
  return false;
}

std::optional<std::vector<Components>> read_cache(const Files& files, const std::string& prefix, std::size_t components,
                                                  const MemoryBudget& budget) {
  if (!has_cache_index(files, prefix)) {
    files.for_writing(index_path(prefix));  // so that a refusal does not wait for the end of the pass
    return std::nullopt;
  }
  LoadBudget loaded(budget.limits());
  std::size_t tensors = 0;
  const Checkpoint checkpoint(
      prefix, [&](const std::string& path) { return files.open(path); },
      [&](std::string_view /*name*/) { return ++tensors > 0; }, &loaded);
  std::vector<Components> elements(ceil_div(tensors, components));
  for (std::size_t i = 0; i < elements.size(); ++i) {
    for (std::size_t j = 0; j < components; ++j) elements[i].push_back(checkpoint.read(key_in_cache(i, j, components)));
  }
  return elements;
}

void write_cache(const Files* files, const std::string& prefix, std::size_t components,
                 std::span<const Components> elements) {
  std::vector<std::string> keys;
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    require(elements[i].size() == components, "an element has {} components, but the cache declares {}",
            elements[i].size(), components);
    for (std::size_t j = 0; j < components; ++j) keys.push_back(key_in_cache(i, j, components));
    tensors.insert(tensors.end(), elements[i].begin(), elements[i].end());
  }
  save_tensors(files, prefix, keys, std::vector<std::string>(keys.size()), tensors);
}

}  // namespace

CacheFile model_cache_file(const Evaluation& op, const std::string& prefix, std::size_t components) {
  require(components > 0, "a dataset's elements need at least one component");
  const auto files = std::make_shared<const Files>(files_for(files_of(op).get(), prefix));
  return {[=](const MemoryBudget& budget) { return read_cache(*files, prefix, components, budget); },
          [=](std::span<const Components> elements) { write_cache(files.get(), prefix, components, elements); }};
}

}  // namespace runnel::detail
