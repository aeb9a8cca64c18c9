// Writes each kind of kernel as a call of its algorithm in the prelude, on the threads of `team`.
#pragma once

#include <vector>

#include "specialise/cpu/writer.hpp"
#include "specialise/plan/backend.hpp"

namespace kiln::cpu {

/// What a body takes beyond its buffers and inputs. It knows the first workspace as `workspace`.
using Workspaces = std::vector<plan::Workspace>;

Workspaces write_body(Writer& out, const plan::Map& map);
Workspaces write_body(Writer& out, const plan::Scan& scan);
Workspaces write_body(Writer& out, const plan::SegmentedFold& fold);
Workspaces write_body(Writer& out, const plan::Scatter& original);
Workspaces write_body(Writer& out, const plan::Filter& filter);
Workspaces write_body(Writer& out, const plan::Sort& sort);

}  // namespace kiln::cpu
