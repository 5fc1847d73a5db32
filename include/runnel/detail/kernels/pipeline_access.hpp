#pragma once

// What the kernels of tf.data need of the planner and of the runtime of input pipelines. These functions are compiled
// in the library, so that no header has to include those classes.

#include <runnel/core/function_ref.hpp>
#include <runnel/detail/core/object.hpp>
#include <runnel/detail/data/stages.hpp>
#include <runnel/detail/kernels/random_bits.hpp>
#include <runnel/kernels/evaluation.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace runnel::detail {

class PipelineIterator;
struct PipelinePosition;

/// Roughly how much memory a pipeline takes up to this stage, without any element.
std::size_t bytes_of_pipeline(const Stage& last);

/// The number of elements as TensorFlow tells it: -1 if they never end, and -2 if it is not known.
Index cardinality_of(const Stage& last);

/// The records or the lines of the files that a tensor names. Only these two functions link zlib.
StagePtr record_files_stage(const Evaluation& op, const Tensor& names, const std::string& compression);
StagePtr text_files_stage(const Evaluation& op, const Tensor& names, const std::string& compression);

/// A cache in TensorFlow's form, a checkpoint, for elements of so many components.
CacheFile model_cache_file(const Evaluation& op, const std::string& prefix, std::size_t components);

/// The function that the node names, to be called with an element and then the captured arguments.
ElementFunction node_function(const Evaluation& op, Components captured);

/// Calls the function that the node names, as a part of this run.
Components call_node_function(const Evaluation& op, const Components& arguments = {});

/// Whether the node names a function, and that function can change the session: it names a variable, or else one of its
/// constants or of the node's inputs after the first is a handle that `leads_to_state`.
bool node_function_shares_state(const Evaluation& op, bool (*leads_to_state)(const Tensor&));

/// The session's stream of random numbers for this node, which the first call makes from the seed.
RandomSupply& node_random_supply(const Evaluation& op, Index seed);

/// The object that the session keeps under a key, which the first call makes. The key starts with the name of an op.
std::shared_ptr<void> session_object(const Evaluation& op, const std::string& key,
                                     FunctionRef<std::shared_ptr<void>()> make);
std::string_view node_name(const Evaluation& op);

/// Has the session end this iterator's work when it ends itself.
void add_handle_holder(const Evaluation& op, const Handle& iterator);

/// Starts a walk through a pipeline. One that `shares_state` with the session never works on the pool's threads.
std::shared_ptr<PipelineIterator> start_reading(const Evaluation& op, const StagePtr& stage, bool shares_state);

/// Has a walk go on from a position that a checkpoint held.
void resume_reading(PipelineIterator& reading, const PipelinePosition& position);

/// Nothing at the end of the dataset. It throws an element's error, and stops waiting if the run is stopped.
std::optional<Components> next_element(const Evaluation& op, PipelineIterator& reading);

/// Fails if this thread is in one of the pipeline's own functions, from where it would wait for itself.
void require_outside_of(PipelineIterator& reading);

}  // namespace runnel::detail
