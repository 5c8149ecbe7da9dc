"""Running model-written code where it can do no harm.

A warm `server`, under whichever interpreter has the benchmark's libraries, forks once for each run. The fork confines
itself (`files`, `seccomp`) and does its job (`jobs`), while the server keeps `watch`. That interpreter need not have
bohm installed, so this package uses only the standard library of Python 3.10 and relative imports.
"""
