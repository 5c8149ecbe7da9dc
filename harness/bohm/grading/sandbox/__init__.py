"""Running model-written code where it can do no harm.

The `client` starts a warm `server`, under whichever interpreter has the benchmark's libraries, which forks once for
each run. The fork confines itself (`files`, `seccomp`) and does its job (`jobs`), while the server keeps `watch`.
`equality`, `frames` and `patches` keep a solution from passing tests in its own process by any means but being right.

That interpreter need not have bohm, so all but `client` use only relative imports and what Python 3.10 has.
"""
