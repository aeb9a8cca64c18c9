suites += {'interop': {'sources': files('interop_test.cpp')}}
