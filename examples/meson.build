# An example's time goes into its kernels, and a generator's own optimisation has no effect on what it writes.
unoptimised = ['optimization=0']

# Programs that check their own results, and run as tests.
checked_examples = {}
asserting = unoptimised + ['b_ndebug=false']

subdir('support')
subdir('demo')
subdir('embedding')
subdir('applications')
subdir('tutorial')
subdir('interop')
