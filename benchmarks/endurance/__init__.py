"""Ten minutes of steady load, in which nothing may creep up: `python -m benchmarks.endurance`.

roles       what each process does
run         starts them, samples them, and accounts for every order
drift       whether a series of samples is flat
"""
