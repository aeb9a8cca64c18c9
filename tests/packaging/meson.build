# FromSource builds the libraries, which takes longest of all tests, so it starts first.
foreach name, cases : {'installed': ['Installed', 0], 'from_source': ['FromSource', 10]}
  test(
    name,
    python,
    args: [files('test_packaging.py'), cases[0]],
    env: {'KILN_BUILD': meson.global_build_root()},
    priority: cases[1],
    timeout: 1800,
  )
endforeach
