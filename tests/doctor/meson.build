suites += {'doctor': {'sources': files('shapes_test.cpp'), 'dependencies': doctor_dependency}}

troubled_doctor = executable(
  'troubled-doctor',
  'troubled_doctor.cpp',
  dependencies: [doctor_dependency, internals, simt],
  override_options: test_options,
)
test('doctor-reports', python, args: [files('reports.py'), doctor, troubled_doctor], env: test_environment, timeout: 900)
