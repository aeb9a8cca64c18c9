# A generator's own optimisation has no effect on what it writes.
unoptimised = ['optimization=0']

subdir('demo')
subdir('embedding')
