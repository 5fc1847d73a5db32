#pragma once

#include <runnel/graph/signature_def.hpp>
#include <runnel/session/session.hpp>

#include <filesystem>
#include <vector>

namespace runnel {

/// Writes a SavedModel with the present values of the session's variables. One that was loaded keeps all that it had,
/// such as its objects, functions and files. Of any other graph, it takes what the signatures need, under the tag
/// "serve". Without `signatures`, it has the model's own. A tensor is named as in `run`, and its dtype and shape may be
/// left out.
///
///     save_model(session, "model", {{"serving_default", {{"image", "x"}}, {{"scores", "softmax"}}}});
///
/// A folder that is there is replaced in one step, unless that would lose something: then it is AlreadyExists. The
/// model is on the disk when this returns.
void save_model(const AnySession& session, const std::filesystem::path& folder,
                const std::vector<SignatureDef>& signatures = {});

}  // namespace runnel
