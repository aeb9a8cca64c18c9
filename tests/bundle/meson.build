test('bundle-runner', python, args: files('test_runner.py'), timeout: 300)
