specialise_sources += files(
  'advice.cpp',
  'choices.cpp',
  'comparison.cpp',
  'file.cpp',
  'progress.cpp',
  'search.cpp',
  'test_bed.cpp',
  'tune.cpp',
)
specialise_dependencies += json
