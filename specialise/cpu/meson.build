specialise_sources += files(
  'backend.cpp',
  'collectives.cpp',
  'forms.cpp',
  'lanes.cpp',
  'map.cpp',
  'math_functions.cpp',
  'queries.cpp',
  'scatter.cpp',
  'span.cpp',
  'unrolling.cpp',
  'writer.cpp',
)

preludes += {
  'cpu': files(
    'prelude/filter.hpp',
    'prelude/fold.hpp',
    'prelude/fold_lanes.hpp',
    'prelude/library_math.hpp',
    'prelude/loops.hpp',
    'prelude/math.hpp',
    'prelude/scan.hpp',
    'prelude/scan_lanes.hpp',
    'prelude/scatter.hpp',
    'prelude/segments.hpp',
    'prelude/sort.hpp',
    'prelude/stream.hpp',
    'prelude/target.hpp',
    'prelude/tile.hpp',
    'prelude/transpose.hpp',
    'prelude/waiting.hpp',
  ),
}
