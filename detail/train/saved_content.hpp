#pragma once

#include "../session/session_state.hpp"
#include "saved_variables.hpp"

#include <runnel/graph/signature_def.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace runnel::detail {

/// A SavedModel that is ready to be written.
struct SavedContent {
  enum class Form : std::uint8_t {
    /// Only what its signatures need, in TensorFlow 1's form.
    serving,
    /// The source's graph, with other signatures.
    extended,
    /// The source's graph file, byte for byte.
    unchanged,
  };

  Form form;
  /// The bytes of saved_model.pb. Empty if the source's graph is text, which is then copied as a file.
  std::string graph_file;
  std::unique_ptr<SavedVariables> variables;
  /// Null unless the session's model was loaded from a SavedModel.
  std::shared_ptr<const ModelSource> source{};
  /// The bytes of each file in assets/ that does not come from the source's folder.
  std::map<std::string, std::string> assets{};
};

/// All that is to be saved, with the values that the variables have between two steps. Without `signatures`, it has the
/// model's own.
SavedContent content_to_save(const SessionState& session, const std::vector<SignatureDef>& signatures);

/// The bytes that saved_model.pb had.
std::string graph_file_of(const ModelSource& source);

}  // namespace runnel::detail
