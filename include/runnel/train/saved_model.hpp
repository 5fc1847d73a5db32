#pragma once

#include <runnel/graph/signature_def.hpp>
#include <runnel/session/session.hpp>

#include <filesystem>
#include <vector>

namespace runnel {

/// Writes a SavedModel with the tag "serve": what the signatures need of the session's graph, with the present values
/// of its variables. Without `signatures`, it has the model's own. A tensor is named as in `run`, and its dtype and
/// shape may be left out.
///
///     save_model(session, "model", {{"serving_default", {{"image", "x"}}, {{"scores", "softmax"}}}});
///
/// The folder may be new, empty, or a SavedModel, which is then replaced in one step. It is on the disk when this
/// returns.
void save_model(const AnySession& session, const std::filesystem::path& folder,
                const std::vector<SignatureDef>& signatures = {});

}  // namespace runnel
