"""Which tool to send each problem to.

`live` is the policy that programs use, and needs only NumPy: it stands on `features`, `lesson`, `beliefs` and `file`.
`learning` makes one: `examples` → `fitting` → `scoring` → `tradeoff` → `result`.
"""
