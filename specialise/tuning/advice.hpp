// Which of a tuning file's entries a kernel follows.
#pragma once

#include <string>
#include <vector>

#include "specialise/tuning/file.hpp"

namespace kiln::tuning {

/// The choices of the entry for this function, device and options whose sizes are nearest, if they are near at all.
/// Else no choices, and a note that says why. `schedule` is what the choices will be applied to: a value that is out of
/// range there is an `Error` that names the file.
Advice advise(const TuningFile& file, const Subject& subject, const Schedule& schedule);

/// The devices of the subject's target for which the file has its function, each once.
std::vector<std::string> devices_in(const TuningFile& file, const Subject& subject);

}  // namespace kiln::tuning
