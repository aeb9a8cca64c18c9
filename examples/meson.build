# An example's time goes into its kernels, and a generator's own optimisation has no effect on what it writes.
unoptimised = ['optimization=0']

# Programs that check their own results, and run as tests.
checked_examples = {}
asserting = unoptimised + ['b_ndebug=false']

# Each step needs more packages than the one before it.
subdir('support')
subdir('demo')
if wanted_examples == 'demo'
  subdir_done()
endif
subdir('applications')
subdir('tutorial')
if wanted_examples == 'most'
  subdir_done()
endif
subdir('embedding')
subdir('interop')
