pages = executable('pages', 'pages.cpp', dependencies: internals, override_options: test_options)
test('manual', pages, args: meson.project_source_root(), suite: 'checkout')
