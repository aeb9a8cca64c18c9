subdir('runtime')

specialise_sources = []
specialise_dependencies = [boost, fmt, range_v3, threads]
subdir('emit')
subdir('plan')
subdir('cpu')
subdir('cuda')
subdir('jit')

subdir('generator')
